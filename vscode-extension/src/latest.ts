import { type CancellationToken, CancellationTokenSource } from 'vscode';

/** Tokens for requests of which only the newest matters: taking one cancels the one before. */
export class Latest {
  private source?: CancellationTokenSource;

  token(): CancellationToken {
    this.source?.cancel();
    this.source = new CancellationTokenSource();
    return this.source.token;
  }
}

/** Call `action` once calls have stopped for a while. */
export function debounced(milliseconds: number, action: () => void): () => void {
  let timer: NodeJS.Timeout | undefined;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
