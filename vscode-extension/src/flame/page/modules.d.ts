declare module '*.css';

declare function acquireVsCodeApi(): { postMessage(message: import('../messages').PageMessage): void };
