import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import type { Answer } from '../../protocol/approval';
import type { FormPreview } from '../../protocol/mcp';
import { t } from '../l10n';
import { Button } from './controls';

interface Choices {
  enum?: string[];
  enumNames?: string[];
  oneOf?: { const: string; title?: string }[];
  anyOf?: { const: string; title?: string }[];
}

/** A property of an elicitation's schema, which the MCP client has validated. */
interface Field extends Choices {
  type: 'string' | 'number' | 'integer' | 'boolean' | 'array';
  title?: string;
  description?: string;
  default?: string | number | boolean | string[];
  format?: string;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  items?: Choices;
}

const INPUT_TYPES: Record<string, string | undefined> = { email: 'email', uri: 'url', date: 'date' };

export function Form({
  title,
  form,
  answer,
}: {
  title: string;
  form: FormPreview;
  answer: (answer: Answer) => void;
}): JSX.Element {
  const { properties = {}, required = [] } = form.requestedSchema as {
    properties?: Record<string, Field>;
    required?: string[];
  };
  const fields = Object.entries(properties);
  const element = useRef<HTMLFormElement>(null);
  const submit = (): void => {
    if (!element.current?.reportValidity()) return;
    const data = new FormData(element.current);
    const values = fields.map(
      ([name, field], index) => [name, valueOf(field, data.getAll(String(index)) as string[])] as const,
    );
    answer({
      kind: 'allow',
      scope: 'once',
      values: Object.fromEntries(values.filter(([, value]) => value !== undefined)),
    });
  };
  return (
    <form class="approval" ref={element} aria-label={title} onSubmit={(event) => event.preventDefault()}>
      <p class="muted">{title}</p>
      <p>{form.message}</p>
      {fields.map(([name, field], index) => (
        <label class={field.type}>
          <span>
            {field.title ?? name}
            {required.includes(name) && ' *'}
          </span>
          {/* Named by position: a field called `submit` would replace the form's own method. */}
          <Input name={String(index)} field={field} required={required.includes(name)} />
          {field.description && <span class="muted">{field.description}</span>}
        </label>
      ))}
      <div class="buttons">
        <Button look="primary" label={t('Submit')} onClick={submit} />
        <Button label={t('Decline')} onClick={() => answer({ kind: 'reject' })} />
      </div>
    </form>
  );
}

function Input({ name, field, required }: { name: string; field: Field; required: boolean }): JSX.Element {
  if (field.type === 'boolean') return <input type="checkbox" name={name} defaultChecked={field.default === true} />;
  const choices = choicesOf(field.items ?? field);
  if (choices) {
    const chosen: unknown[] = [field.default].flat();
    // `defaultSelected`, unlike `selected`, leaves the user's choice alone when the card is drawn again.
    const option = (value: string): object => ({ value, defaultSelected: chosen.includes(value) });
    return (
      <select name={name} required={required} multiple={field.type === 'array'}>
        {field.type !== 'array' && <option value="" />}
        {choices.map((choice) => (
          <option {...option(choice.const)}>{choice.title ?? choice.const}</option>
        ))}
      </select>
    );
  }
  const { minimum: min, maximum: max, minLength, maxLength } = field;
  const type = field.type === 'string' ? (INPUT_TYPES[field.format ?? ''] ?? 'text') : 'number';
  const attributes: object = {
    name,
    required,
    type,
    min,
    max,
    minLength,
    maxLength,
    step: field.type === 'integer' ? 1 : 'any',
  };
  return <input {...attributes} defaultValue={field.default?.toString()} />;
}

function choicesOf(choices: Choices): Choices['oneOf'] {
  return (
    choices.oneOf ??
    choices.anyOf ??
    choices.enum?.map((value, index) => ({ const: value, title: choices.enumNames?.[index] }))
  );
}

function valueOf({ type }: Field, entered: string[]): unknown {
  if (type === 'boolean') return entered.length > 0;
  if (!entered[0]) return undefined;
  if (type === 'array') return entered;
  return type === 'string' ? entered[0] : Number(entered[0]);
}
