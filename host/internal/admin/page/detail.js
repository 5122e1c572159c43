// The side panel: one component's counts, and a tap on it.
import { byId, bytes, count, duration, element, printable, show, terms } from './view.js';
import { request } from './request.js';

const MAX_EVENTS = 100;

let shown, tapping; // a component's ID, and the controller of its tap

export function openDetail(id, report) {
  stopTap('');
  shown = id;
  byId('tap-events').replaceChildren();
  drawDetail(report);
}

function closeDetail() {
  stopTap('');
  shown = undefined;
  byId('detail').hidden = true;
}

function counts(node) {
  const always = [['in', `${count(node.in)} (${bytes(node.bytes_in)})`], ['out', `${count(node.out)} (${bytes(node.bytes_out)})`]];
  const some = ['added', 'filtered', 'dropped', 'dead_lettered', 'skipped', 'refused', 'commits', 'failures', 'traps', 'restarts'].map(key => [key, node[key]]);
  const own = [node, ...node.stages ?? []].flatMap(part => Object.entries(part.counters ?? {}).map(([name, n]) => [part === node ? name : `${part.type}: ${name}`, n]));
  const usage = node.queue ? [['queued', `${count(node.queue.events)} (${bytes(node.queue.bytes)})`], ['oldest', duration(node.queue.age_ns / 1e9)]]
    : [['plugin time', duration(node.busy_ns / 1e9)], ['plugin memory', bytes(node.memory)]];
  return [...always, ...[...some, ...own].filter(([, n]) => n > 0).map(([name, n]) => [name.replaceAll('_', ' '), count(n)]), ...usage];
}

export function drawDetail(report) {
  const node = report.nodes.get(shown);
  if (!node) return closeDetail();
  byId('detail').hidden = false;
  byId('detail-name').textContent = node.id;
  byId('detail-problem').className = node.state;
  show(byId('detail-problem'), node.verdict && element('strong', '', `It ${node.verdict}.`), node.problem && element('code', '', printable(node.problem)));
  show(byId('detail-counts'), ...terms(counts(node)));
}

function addEvent(event) {
  const list = byId('tap-events');
  list.prepend(element('li', '',
    ...Object.entries(event.headers).map(([key, value]) => element('span', 'chip', `${printable(key)}=${printable(value)}`)),
    event.withheld ? element('em', '', 'A dead letter is not shown, as it may have bypassed a redactor.') : element('code', '', printable(event.body)),
    event.truncated && element('em', '', 'cut short')));
  list.children[MAX_EVENTS]?.remove();
}

function stopTap(note) {
  tapping?.abort();
  tapping = undefined;
  byId('tap-toggle').textContent = 'Start';
  byId('tap-note').textContent = note;
}

async function startTap() {
  const { signal } = tapping = new AbortController();
  byId('tap-toggle').textContent = 'Stop';
  try {
    const response = await request(`tap?${new URLSearchParams({ component: shown })}`, signal);
    byId('tap-note').textContent = 'A sample of what is committed, the newest first.';
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = '', chunk; !(chunk = await reader.read()).done;) {
      const lines = (rest + chunk.value).split('\n');
      rest = lines.pop();
      for (const line of lines) addEvent(JSON.parse(line));
    }
    stopTap('The agent has ended the tap.');
  } catch (error) {
    if (!signal.aborted) stopTap(`No events: ${error.message}`);
  }
}

byId('tap-toggle').addEventListener('click', () => tapping ? stopTap('') : startTap());
byId('detail-close').addEventListener('click', closeDetail);
document.addEventListener('keydown', event => { if (event.key === 'Escape') closeDetail(); });
