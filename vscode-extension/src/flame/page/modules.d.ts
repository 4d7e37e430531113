declare module '*.css';

declare function acquireVsCodeApi(): { postMessage(message: import('../messages').PageMessage): void };

// d3-flame-graph 5 ships no types. This is the part that we use.
declare module 'd3-flame-graph' {
  export interface Cell {
    data: import('../../protocol').Frame;
    parent: Cell | null;
    highlight?: boolean;
  }

  export interface Chart {
    (selection: unknown): void;
    width(pixels: number): Chart;
    cellHeight(pixels: number): Chart;
    minFrameSize(pixels: number): Chart;
    inverted(rootOnTop: boolean): Chart;
    resetHeightOnZoom(reset: boolean): Chart;
    transitionDuration(milliseconds: number): Chart;
    getName(name: (cell: Cell) => string): Chart;
    label(label: (cell: Cell) => string): Chart;
    color(colour: (cell: Cell) => string): Chart;
    onClick(handler: (cell: Cell) => void): Chart;
    setDetailsHandler(handler: (label: string | null) => void): Chart;
    setSearchMatch(matches: (cell: Cell, term: string) => boolean): Chart;
    setSearchHandler(handler: (found: Cell[], value: number, total: number) => void): Chart;
    search(term: string): void;
    resetZoom(): void;
    update(): void;
    destroy(): void;
  }

  export default function flamegraph(): Chart;
}
