import { Risk } from '../protocol/mcp';

export function exceeds(risk: Risk, ceiling: Risk): boolean {
  return Risk.options.indexOf(risk) > Risk.options.indexOf(ceiling);
}
