import type { FlameGraph, Place } from '../protocol';

/** What the page asks of the extension. */
export type PageMessage =
  | { type: 'load'; kind?: string; zoom?: string[] }
  | { type: 'search'; kind: string; text: string }
  | { type: 'reveal'; place: Place };

/** The answers to `load` and to `search`. */
export type Answer = FlameGraph | { searched: string; matches: string };
