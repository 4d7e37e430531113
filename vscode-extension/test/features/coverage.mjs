// VS Code's own Test Coverage view, and the jump to uncovered lines.
import { it } from 'node:test';

export function coverage(session) {
  it('Next Uncovered Line goes from range to range, wrapping round', async () => {
    const { window } = session;
    await window.openFile('search.cpp');
    await window.goTo(28);
    for (const line of [51, 27]) {
      await window.run('Proflens: Next Uncovered Line');
      await window.isAt('search.cpp', line);
    }
  });

  it('Show Test Coverage fills the view, the editor and the Explorer', async () => {
    const { window } = session;
    const row = (name) => window.page.locator('.sidebar .monaco-list-row', { hasText: name });
    await window.run('Proflens: Show Test Coverage');
    // VS Code adds up the lines, branches and functions: 59 of 71.
    await row('search.cpp').getByText('83.10%').waitFor();
    await window.expand(window.pane('Test Coverage'), 'search.cpp');
    await row('fuzzy').waitFor();
    await window.page.locator('.coverage-deco-gutter.coverage-deco-miss').first().waitFor({ state: 'attached' });

    await window.run('View: Show Explorer');
    await row('src').getByText('87%').waitFor();
    await window.run('Test: Clear Coverage');
    await window.page.locator('.coverage-deco-gutter').first().waitFor({ state: 'detached' });
  });
}
