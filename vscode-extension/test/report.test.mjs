// The HTML report, opened from disk in Chromium.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { after, afterEach, before, describe, it } from 'node:test';
import { pathToFileURL } from 'node:url';
import { launchChromium, need, PYTHON, REPOSITORY } from './support/editor.mjs';

const MARKUP = '</script><img src=x onerror=alert(1)><!--';

describe('the HTML report', () => {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'proflens-report-')));
  const env = { ...process.env, PROFLENS_CACHE_DIR: path.join(folder, 'cache') };
  const proflens = (cwd, ...words) => execFileSync(PYTHON, ['-m', 'proflens', ...words], { cwd, env, stdio: 'pipe' });
  const example = path.join(folder, 'search');
  const faults = [];
  let browser, page;

  async function open(root, ...flags) {
    const file = path.join(folder, `report${flags.length}-${path.basename(root)}.html`);
    proflens(root, 'export', '--format=html', '-o', file, ...flags);
    await page.goto(pathToFileURL(file).href);
  }
  const line = (number) => page.locator('.line').nth(number - 1);
  const isSelected = (number) => page.locator('.line.selected > a').getByText(String(number), { exact: true }).waitFor();
  const fileNames = () => page.locator('#file-table tbody tr:visible td:first-child').allInnerTexts();
  const frame = (name) => page.locator('#graph g.frame', { has: page.locator('title', { hasText: name }) }).first();

  before(async () => {
    fs.cpSync(path.join(REPOSITORY, 'examples/search'), example, { recursive: true });
    browser = await launchChromium();
    page = await browser.newPage();
    page.on('request', (request) => request.isNavigationRequest() || faults.push(request.url()));
    page.on('console', (message) => faults.push(message.text()));
    page.on('pageerror', (error) => faults.push(error.message));
    await open(example);
  });
  afterEach(() => assert.deepEqual(faults.splice(0), []));
  after(async () => {
    await browser?.close();
    fs.rmSync(folder, { recursive: true });
  });

  it('has the totals of `coverage` and the lists of `top`', async () => {
    const { covered, total } = JSON.parse(proflens(example, 'coverage', '--json')).total.lines;
    assert.match(await page.locator('.totals').innerText(), new RegExp(`91\\.0% ${covered}/${total}`));
    const printed = proflens(example, 'top').toString();
    const titles = await page.locator('#lists h2').allInnerTexts();
    assert.ok(titles.includes('Hottest functions') && titles.includes('Largest cold allocations'));
    for (const title of titles) assert.ok(printed.includes(title), title);
  });

  it('sorts and filters the files by keyboard', async () => {
    await page.locator('#file-table').getByRole('button', { name: 'lines not covered' }).press('Enter');
    assert.equal((await fileNames()).at(-1), 'src/search.cpp');
    await page.keyboard.press('Enter');
    assert.equal((await fileNames())[0], 'src/search.cpp');
    await page.locator('#filter').fill('TABLE');
    assert.deepEqual(await fileNames(), ['src/table.h']);
    await page.locator('#filter').fill('');
  });

  it('shows a source with the words of the editor', async () => {
    await page.locator('#file-table').getByRole('link', { name: 'src/search.cpp' }).press('Enter');
    assert.match(await line(37).locator('.figure').textContent(), /^2\.1M×/);
    assert.match(await line(13).locator('.hint').textContent(), /cold|idle|mixed/);
    await page.locator('.lens', { hasText: 'never called' }).waitFor();
    assert.ok((await page.locator('.keyword').allTextContents()).includes('return'));
    await line(37).click();
    await page.locator('#line-details').getByText('Executed 2,096,000 times').waitFor();
  });

  it('moves through a source by keyboard, and has a link to each line', async () => {
    for (const [key, number] of [['u', 51], ['u', 27], ['j', 28], ['k', 27]]) {
      await page.keyboard.press(key);
      await isSelected(number);
    }
    assert.ok(page.url().endsWith('#/src/search.cpp:27'));
    await page.reload();
    await isSelected(27);
    await page.goBack();
    await page.locator('#file-table').waitFor();
  });

  it('zooms the flame graph by keyboard, and leads to the source', async () => {
    await page.getByRole('button', { name: 'Allocated bytes' }).click();
    assert.equal(await frame(/^load_synonyms/).locator('rect').getAttribute('fill'), 'var(--cold)');
    await page.locator('#search').fill('synonyms');
    await page.getByText(/^at least [\d.]+% of the total/).waitFor();
    await frame(/^all/).press('ArrowDown');
    await page.keyboard.press('Enter');
    await page.getByRole('link', { name: /^Source of main/ }).click();
    await page.locator('.line.selected').waitFor();
    await page.locator('nav').getByText('Flame graph').click();
    await frame(/^all/).waitFor();
  });

  it('follows the system into the dark, and can be switched', async () => {
    const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
    const light = await background();
    await page.emulateMedia({ colorScheme: 'dark' });
    assert.notEqual(await background(), light);
    await page.locator('#theme').press('Enter');
    assert.equal(await background(), light);
  });

  it('shows the changes from a baseline', async () => {
    await open(example, '--baseline', 'profiled/short.profraw');
    await page.locator('#changes').getByRole('link', { name: /search\.cpp:\d+/ }).first().click();
    assert.match(await line(37).locator('.figure.loss').textContent(), /▲/);
  });

  it('keeps names and source text as text', async () => {
    const root = path.join(folder, 'markup');
    const name = '<b id=x>#%41:7 é.c';
    const text = `int f(void) __asm__("${MARKUP}");\nint f(void) { return 0; } // ${MARKUP} \u202e\nint main(void) { return f(); }\n`;
    fs.mkdirSync(root);
    fs.writeFileSync(path.join(root, name), text);
    execFileSync(need('clang-22'), ['-fprofile-instr-generate', '-fcoverage-mapping', name, '-o', 'app'], { cwd: root });
    execFileSync('./app', { cwd: root });
    await open(root);
    assert.ok((await page.locator('#lists').textContent()).includes(MARKUP));
    await page.locator('#file-table').getByRole('link', { name }).click();
    assert.equal(await line(2).locator('code').textContent(), `int f(void) { return 0; } // ${MARKUP} \\u202e`);
    assert.equal(await page.locator('img, #x').count(), 0);
  });
});
