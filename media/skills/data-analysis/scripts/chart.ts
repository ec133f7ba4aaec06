// A query's result as an SVG chart. It has its own white ground, so that it reads the same in a dark theme.
import { scaleLinear, scalePoint, scaleUtc } from 'd3-scale';
import { sliceText } from '../../../../src/common/text';
import type { Value } from './columns';
import type { Result } from './database';
import { DataError, quote } from './input';

export const MAX_ROWS = { bar: 60, line: 5000, scatter: 5000 };
export type Kind = keyof typeof MAX_ROWS;

/** Okabe and Ito's, which people with colour blindness can tell apart. */
const COLOURS = ['#0072b2', '#e69f00', '#009e73', '#d55e00', '#cc79a7', '#56b4e9', '#000000', '#f0e442'];
const WIDTH = 720;
const PLOT_HEIGHT = 300;
const RIGHT = WIDTH - 36;
/** About the width of one letter. */
const LETTER = 6.8;

interface Series {
  name: string;
  colour: string;
  values: (number | null)[];
}

interface Drawn {
  elements: string[];
  bottom: number;
}

export function drawChart(result: Result, kind: Kind, title = ''): string {
  const series = seriesOf(result, kind);
  const labels = result.rows.map(([label]) => label ?? null);
  const legend = drawLegend(series, title ? 52 : 24);
  const plot =
    kind === 'bar' ? drawBars(labels, series, legend.bottom) : drawPoints(labels, series, legend.bottom, kind);
  const [across = ''] = result.columns;
  const height = plot.bottom + (kind === 'bar' ? 8 : 28);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img" font-family="sans-serif" font-size="12" fill="#222">`,
    tag('title', {}, title || `${series.map(({ name }) => name).join(', ')} by ${across}`),
    tag('rect', { width: WIDTH, height, fill: '#fff' }),
    ...(title ? [tag('text', { x: 16, y: 28, 'font-size': 16, 'font-weight': 'bold' }, shorten(title, 72))] : []),
    ...legend.elements,
    ...plot.elements,
    ...(kind === 'bar' ? [] : [text(WIDTH / 2, height - 12, 'middle', across)]),
    '</svg>\n',
  ].join('\n');
}

function seriesOf({ columns, rows, truncated }: Result, kind: Kind): Series[] {
  if (!rows.length) throw new DataError('The query returns no rows, so there is nothing to draw.');
  if (truncated)
    throw new DataError(`A ${kind} chart takes ${MAX_ROWS[kind]} rows at most. Group them, or add a LIMIT.`);
  if (columns.length < 2 || columns.length > COLOURS.length + 1) {
    throw new DataError(
      `A chart takes a column for x and 1 to ${COLOURS.length} of numbers; the query has ${columns.length} in all.`,
    );
  }
  return columns.slice(1).map((name, index) => ({
    name,
    colour: COLOURS[index] ?? '',
    values: rows.map((row) => {
      const value = row[index + 1] ?? null;
      if (value === null || (typeof value === 'number' && Number.isFinite(value))) return value;
      throw new DataError(
        `The column ${name} is a series, and ${quote(value)} is not a number. Only the first column is for labels.`,
      );
    }),
  }));
}

function drawLegend(series: readonly Series[], top: number): Drawn {
  let [x, y] = [16, top];
  const elements = series.flatMap(({ name, colour }) => {
    const label = shorten(name, 40);
    const width = widthOf(label) + 32;
    if (x + width > WIDTH) [x, y] = [16, y + 18];
    x += width;
    return [
      tag('rect', { x: x - width, y: y - 10, width: 11, height: 11, fill: colour }),
      text(x - width + 16, y, 'start', label),
    ];
  });
  return { elements, bottom: y + 18 };
}

/** The bars lie on their side, so that a long label stays level. */
function drawBars(labels: readonly Value[], series: readonly Series[], top: number): Drawn {
  const names = labels.map((label) => shorten(labelOf(label), 30));
  const left = Math.max(...names.map(widthOf)) + 24;
  const thickness = series.length > 1 ? 13 : 20;
  const band = thickness * series.length + 10;
  const bottom = top + band * labels.length;
  const values = [0, ...numbersOf(series)];
  const room = Math.max(...values.map((value) => widthOf(format(value))));
  const x = scaleLinear(extentOf(values), [left, RIGHT - room]).nice(5);
  const grid = x
    .ticks(5)
    .flatMap((tick) => [rule(x(tick), top, x(tick), bottom, tick), text(x(tick), bottom + 16, 'middle', format(tick))]);
  const bars = names.flatMap((name, row) => [
    text(left - 8, top + band * (row + 0.5) + 4, 'end', name),
    ...series.flatMap(({ values: { [row]: value }, colour }, index) => {
      if (value == null) return [];
      const y = top + band * row + 5 + thickness * index;
      const box = {
        x: x(Math.min(0, value)),
        y,
        width: Math.abs(x(value) - x(0)),
        height: thickness - 1,
        fill: colour,
      };
      return [tag('rect', box), text(x(Math.max(0, value)) + 4, y + thickness / 2 + 4, 'start', format(value))];
    }),
  ]);
  return { elements: [...grid, ...bars], bottom: bottom + 20 };
}

function drawPoints(labels: readonly Value[], series: readonly Series[], top: number, kind: Kind): Drawn {
  const bottom = top + PLOT_HEIGHT;
  const y = scaleLinear(extentOf(numbersOf(series)), [bottom, top]).nice(6);
  const left = Math.max(...y.ticks(6).map((tick) => widthOf(format(tick)))) + 24;
  const { positions, ticks } = axisOf(labels, [left + 12, RIGHT - 12]);
  const grid = y
    .ticks(6)
    .flatMap((tick) => [rule(left, y(tick), RIGHT, y(tick), tick), text(left - 8, y(tick) + 4, 'end', format(tick))]);
  const axis = ticks.flatMap(([x, label]) => [
    rule(x, bottom, x, bottom + 5, 0),
    text(x, bottom + 18, 'middle', label),
  ]);
  const marks = series.flatMap(({ values, colour }) => {
    const points = values.map((value, row) => ({ x: positions[row] ?? 0, value })).sort((a, b) => a.x - b.x);
    const joined = (index: number): boolean => points[index]?.value != null;
    // A missing value leaves a gap, and a point that has no neighbour gets a dot even on a dense line.
    const dots = points.flatMap(({ x, value }, index) =>
      value === null || (kind === 'line' && points.length > 60 && (joined(index - 1) || joined(index + 1)))
        ? []
        : [tag('circle', { cx: x, cy: y(value), r: 3, fill: colour, 'fill-opacity': kind === 'line' ? 1 : 0.7 })],
    );
    if (kind === 'scatter') return dots;
    const steps = points.map(({ x, value }, index) =>
      value === null ? '' : `${joined(index - 1) ? 'L' : 'M'}${x.toFixed(1)} ${y(value).toFixed(1)}`,
    );
    return [tag('path', { d: steps.join(''), fill: 'none', stroke: colour, 'stroke-width': 2 }), ...dots];
  });
  return { elements: [...grid, ...axis, ...marks], bottom: bottom + 22 };
}

/** Numbers and dates are placed to scale, and anything else evenly, in the order of the rows. */
function axisOf(labels: readonly Value[], range: [number, number]): { positions: number[]; ticks: [number, string][] } {
  if (labels.includes(null))
    throw new DataError('The first column has a NULL, which has no place on the x axis. Leave it out with WHERE.');
  if (labels.every((label) => typeof label === 'number')) {
    const x = scaleLinear(extentOf(labels), range);
    const whole = labels.every(Number.isInteger);
    const years = whole && labels.every((label) => label > 1000 && label < 3000);
    const ticks = x.ticks(7).filter((tick) => !whole || Number.isInteger(tick));
    return { positions: labels.map(x), ticks: ticks.map((tick) => [x(tick), years ? String(tick) : format(tick)]) };
  }
  const names = labels.map(labelOf);
  const times = names.map(timeOf);
  const dated = times.every(Number.isFinite) && new Set(times).size > 1;
  const evenly = scalePoint(names, range);
  const positions = dated ? times.map(scaleUtc(extentOf(times), range)) : names.map((name) => evenly(name) ?? 0);
  let free = 0;
  const ticks = names
    .map((name, row): [number, string] => [positions[row] ?? 0, shorten(name, 19)])
    .sort(([a], [b]) => a - b)
    .filter(([x, label]) => {
      const half = widthOf(label) / 2;
      const fits = x - half >= free && x + half <= WIDTH;
      if (fits) free = x + half + 14;
      return fits;
    });
  return { positions, ticks };
}

function timeOf(label: string): number {
  if (!/^\d{4}-\d\d(-\d\d( [\d:.]+)?)?$/.test(label)) return NaN;
  return Date.parse(label.includes(' ') ? `${label.replace(' ', 'T')}Z` : label);
}

function numbersOf(series: readonly Series[]): number[] {
  const numbers = series.flatMap(({ values }) => values.filter((value) => value !== null));
  if (!numbers.length) throw new DataError('Every value is NULL, so there is nothing to draw.');
  return numbers;
}

function extentOf(values: readonly number[]): [number, number] {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return least === most ? [least, most + 1] : [least, most];
}

const labelOf = (label: Value): string => String(label ?? '(missing)');
const format = (value: number): string =>
  value.toLocaleString('en-US', Math.abs(value) < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 });
const shorten = (label: string, length: number): string =>
  label.length > length ? `${sliceText(label, 0, length - 1)}…` : label;
/** East Asian letters are twice as wide. */
const widthOf = (label: string): number => (label.length + (label.match(/[\u2e80-\ud7af]/g)?.length ?? 0)) * LETTER;
const text = (x: number, y: number, anchor: string, content: string): string =>
  tag('text', { x, y, 'text-anchor': anchor }, content);
const rule = (x1: number, y1: number, x2: number, y2: number, value: number): string =>
  tag('line', { x1, y1, x2, y2, stroke: value ? '#e2e2e2' : '#777' });

function tag(name: string, attributes: Record<string, string | number>, content?: string): string {
  const written = Object.entries(attributes).map(
    ([key, value]) => ` ${key}="${typeof value === 'number' ? Number(value.toFixed(1)) : value}"`,
  );
  const escaped = content
    ?.toWellFormed()
    .replace(/[\p{Cc}\uFFFE\uFFFF]/gu, ' ')
    .replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  return `<${name}${written.join('')}${escaped === undefined ? '/>' : `>${escaped}</${name}>`}`;
}
