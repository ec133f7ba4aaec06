import type { JSX } from 'preact';
import type { Fault } from '../../protocol/state';
import type { ReportPage, ShownBlock } from '../../protocol/state-view';
import { Icon } from '../panel/controls';
import { Prose } from '../panel/Prose';

export function Report({ page: { title, blocks, faults } }: { page: ReportPage }): JSX.Element {
  if (!blocks.length && !title) return <p class="muted">This conversation has no report.</p>;
  return (
    <>
      <section class="check" role="status">
        <div class="note">
          <Icon name={faults.length ? 'warning' : 'check'} />
          <span>{faults.length ? 'The finish check would refuse this report:' : 'The finish check passes.'}</span>
        </div>
        {faults.length > 0 && (
          <ul>
            {faults.map((fault) => (
              <li>{describe(fault)}</li>
            ))}
          </ul>
        )}
      </section>
      {title && <h1>{title}</h1>}
      {blocks.map((block) => (
        <Block key={block.id} block={block} />
      ))}
    </>
  );
}

function Block({ block: { figure, table, markdown } }: { block: ShownBlock }): JSX.Element {
  if (!figure && !table) return <Prose text={markdown} />;
  const align = (column: number): string | undefined => (table?.numeric[column] ? 'numeric' : undefined);
  return (
    <figure>
      {figure?.url && <img src={figure.url} alt={figure.path} />}
      {figure && !figure.url && <p class="missing muted">{`${figure.path} cannot be shown.`}</p>}
      {table && (
        <div class="prose">
          <table>
            <thead>
              <tr>
                {table.columns.map((name, column) => (
                  <th class={align(column)}>{name}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {table.rows.map((row) => (
                <tr>
                  {row.map((cell, column) => (
                    <td class={align(column)}>{cell}</td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
      {markdown && (
        <figcaption class="muted">
          <Prose text={markdown} />
        </figcaption>
      )}
    </figure>
  );
}

function describe(fault: Fault): string {
  switch (fault.kind) {
    case 'empty':
      return 'The report has no blocks.';
    case 'goal':
      return `A goal is open: ${fault.title}`;
    case 'heading':
      return `A heading repeats: ${fault.heading}`;
    case 'caption':
      return `The figure ${fault.block} has no caption.`;
    case 'unclosed':
      return `The block ${fault.block} leaves a code fence or an HTML block open.`;
    case 'reference':
      return `The reference to ${fault.to} does not resolve. ${fault.problem ?? ''}`;
  }
}
