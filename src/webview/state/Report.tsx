import type { JSX } from 'preact';
import type { Fault } from '../../protocol/state';
import type { ReportPage, ShownBlock } from '../../protocol/state-view';
import { t } from '../l10n';
import { Icon } from '../panel/controls';
import { Prose } from '../panel/Prose';

export function Report({ page: { title, blocks, faults } }: { page: ReportPage }): JSX.Element {
  if (!blocks.length && !title)
    return <p class="muted">{t('This conversation has no report. Ask Belay to write one.')}</p>;
  return (
    <>
      <section class="check" role="status">
        <div class="note">
          <Icon name={faults.length ? 'warning' : 'check'} />
          <span>{faults.length ? t('The finish check would refuse this report:') : t('The finish check passes.')}</span>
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

function Block({ block: { figure, table, markdown, files } }: { block: ShownBlock }): JSX.Element {
  if (!figure && !table) return <Prose text={markdown} files={files} />;
  const align = (column: number): string | undefined => (table?.numeric[column] ? 'numeric' : undefined);
  return (
    <figure>
      {figure?.url && <img src={figure.url} alt={figure.path} />}
      {figure && !figure.url && <p class="missing muted">{t('{0} cannot be shown.', figure.path)}</p>}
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
          <Prose text={markdown} files={files} />
        </figcaption>
      )}
    </figure>
  );
}

function describe(fault: Fault): string {
  switch (fault.kind) {
    case 'empty':
      return t('The report has no blocks.');
    case 'goal':
      return t('A goal is open: {0}', fault.title);
    case 'heading':
      return t('A heading repeats: {0}', fault.heading);
    case 'caption':
      return t('The figure {0} has no caption.', fault.block);
    case 'unclosed':
      return t('The block {0} leaves a code fence or an HTML block open.', fault.block);
    case 'reference':
      return `${t('The reference to {0} does not resolve.', fault.to)} ${fault.problem ?? ''}`;
  }
}
