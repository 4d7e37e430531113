// The types of flame.js, for the extension.

export interface Drawable {
  name: string;
  label: string;
  detail: string;
  value: number;
  path?: string;
  cold?: number;
  change?: number;
  children?: Drawable[];
}

export class FlameChart<Frame extends Drawable> {
  constructor(container: HTMLElement, listener: { onZoom(chain: Frame[]): void; onPoint(description: string | null): void });
  get zoom(): string[];
  show(root: Frame | undefined, zoom?: string[]): void;
  search(term: string): number;
}
