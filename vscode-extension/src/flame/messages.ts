import type { Place } from '../protocol';

/** What the page asks of the extension. The answer to `load` is a FlameGraph. */
export type PageMessage = { type: 'load'; kind?: string } | { type: 'reveal'; place: Place };
