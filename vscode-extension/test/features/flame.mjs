// The flame graph.
import assert from 'node:assert/strict';
import { it } from 'node:test';

const frameOf = (page, name) => page.locator('#graph g.frame').filter({ has: page.locator('title', { hasText: name }) });

export function flame(session) {
  let page;
  const fill = (name) => frameOf(page, name).first().locator('rect').getAttribute('fill');

  it('zooms in on a click, and opens the source', async () => {
    const { window } = session;
    await window.run('Proflens: Show Flame Graph');
    page = await window.webview('#graph g.frame');
    await frameOf(page, /^Table::at/).first().click();
    await window.isAt('table.h', 13);
    await frameOf(page, /^fuzzy/).waitFor({ state: 'hidden' });
    await page.getByText('Reset zoom').click();
    await frameOf(page, /^fuzzy/).waitFor();
  });

  it('searches', async () => {
    await page.locator('#search').fill('FUZZY(');
    await page.getByText(/^[\d.]+% of the total/).waitFor();
    assert.equal(await fill(/^fuzzy/), 'var(--found)');
    await page.locator('#search').fill('');
  });

  it('keeps its zoom and its search while another panel is shown', async () => {
    const { window } = session;
    await frameOf(page, /^Table::at/).first().click();
    await page.locator('#search').fill('table::at');
    await window.run('Problems: Focus on Problems View');
    await window.page.locator('.markers-panel').waitFor();
    await window.run('Proflens: Show Flame Graph');
    page = await window.webview('#graph g.frame');
    await page.getByText(/^[\d.]+% of the total · [\d,]+ samples/).waitFor();
    assert.equal(await frameOf(page, /^fuzzy/).count(), 0);
    await page.getByText('Reset zoom').click();
    await page.locator('#search').fill('');
  });

  it('colours cold contexts among the allocated bytes', async () => {
    const { window } = session;
    await page.getByRole('button', { name: 'Allocated bytes' }).click();
    await page.locator('#legend').waitFor();
    assert.deepEqual([await fill(/^load_synonyms/), await fill(/^build/)], ['var(--cold)', 'var(--mixed)']);
    await frameOf(page, /^load_synonyms/).click();
    await window.isAt('search.cpp', 45);
    await window.run('View: Toggle Panel Visibility');
  });
}
