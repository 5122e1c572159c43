import { brief, byId, count, duration, element, percent, bytes, printable, shortName, show, terms } from './view.js';
import { drawGraph } from './graph.js';
import { drawDetail, openDetail } from './detail.js';
import { request } from './request.js';

const INTERVAL = 1000, SMOOTHING = 3, HISTORY = 60, MAX_FINDINGS = 5, MAX_TENANTS = 25;

let recent = []; // the last few reports, oldest first

// enrich gives each node its rates, over the last few reports, and a history of them.
function enrich(report) {
  const tops = [...report.sources, ...report.channels, ...report.sinks, ...report.tenants];
  report.nodes = new Map(tops.flatMap(node => [node, ...node.stages ?? []]).map(node => [node.id, node]));
  recent = recent.filter(old => old.started === report.started).slice(-SMOOTHING);
  const seconds = recent.length ? (Date.parse(report.time) - Date.parse(recent[0].time)) / 1000 : 0;
  for (const node of report.nodes.values()) {
    const old = recent[0]?.nodes.get(node.id) ?? node;
    const rate = (now = 0, before = 0) => seconds > 0 ? Math.max(0, now - before) / seconds : 0;
    node.rate = Object.fromEntries(['in', 'out', 'bytes_out', 'busy_ns'].map(key => [key, rate(node[key], old[key])]));
    node.rate.routed = new Map(Object.entries(node.routed ?? {}).map(([name, n]) => [name, rate(n, new Map(Object.entries(old.routed ?? {})).get(name))]));
    node.history = seconds > 0 ? [...recent.at(-1).nodes.get(node.id)?.history ?? [], node.rate.out].slice(-HISTORY) : [];
  }
  recent.push(report);
}

function drawHeader(report) {
  const sum = (nodes, value) => nodes.reduce((total, node) => total + value(node), 0);
  const age = report.started ? `up ${duration((Date.parse(report.time) - Date.parse(report.started)) / 1000)}` : '';
  byId('host').textContent = [report.host, age].filter(Boolean).join(' · ');
  show(byId('totals'), ...terms([
    ['in', `${brief(sum(report.sources, node => node.rate.in))}/s`],
    ['queued', brief(sum(report.channels, node => node.queue.events))],
    ['out', `${brief(sum(report.sinks, node => node.rate.out))}/s`],
  ]));
  byId('token').hidden = report.trusted && !byId('token').value;
}

function drawBanner(state, ...lines) {
  byId('banner').className = state;
  show(byId('banner'), ...lines);
}

function drawFindings(report) {
  const stuck = report.findings.filter(finding => finding.state === 'stuck');
  const shown = stuck.length ? stuck : report.findings; // the graph shows the victims
  const lines = shown.slice(0, MAX_FINDINGS).map(finding => element('p', '',
    element('strong', '', `${finding.id} ${finding.verdict}`), finding.problem && element('code', '', printable(finding.problem))));
  const say = text => lines.push(element('p', '', element('strong', '', text)));
  if (shown.length > MAX_FINDINGS) say(`and ${shown.length - MAX_FINDINGS} more`);
  if (report.stale_config) say('The last reload failed, so an older config is running. The log says why.');
  if (report.phase !== 'running') say(`The agent is ${report.phase}.`);
  const state = stuck.length ? 'stuck' : lines.length ? 'waiting' : 'ok';
  if (state === 'ok') say('Nothing is stuck.');
  drawBanner(state, ...lines);
  document.title = `${stuck.length ? `${stuck[0].id} is stuck · ` : ''}${report.host} · flumewasm`;
}

function drawTenants(report) {
  const wanted = byId('tenant-filter').value.trim().toLowerCase();
  const tenants = report.tenants.filter(node => node.tenant.toLowerCase().includes(wanted));
  // Only a list that is cut is sorted by rate, so that rows do not jump about for nothing.
  tenants.sort((a, b) => (a.state === 'ok') - (b.state === 'ok') || (tenants.length > MAX_TENANTS ? b.rate.in - a.rate.in : 0));
  byId('tenancy').hidden = !report.tenants.length;
  byId('tenant-filter').hidden = report.tenants.length <= MAX_TENANTS && !wanted;
  byId('more-tenants').textContent = tenants.length > MAX_TENANTS ? `the ${MAX_TENANTS} worst off or busiest of ${count(tenants.length)}` : '';
  show(byId('tenants'), ...tenants.slice(0, MAX_TENANTS).map(node => {
    const name = element('button', 'link', shortName(node));
    name.dataset.id = node.id;
    const tally = n => element('td', n ? 'notable' : 'nil', count(n));
    return element('tr', node.state,
      element('td', '', name), element('td', '', element('span', 'badge', node.state === 'ok' ? 'ok' : 'quarantined')),
      element('td', '', brief(node.rate.in)), element('td', '', brief(node.rate.out)),
      ...[node.refused, node.dropped, node.dead_lettered, node.traps].map(tally),
      element('td', '', percent(node.rate.busy_ns / 1e9)), element('td', '', bytes(node.memory)));
  }));
}

async function refresh() {
  let report;
  try {
    report = await (await request('status.json', AbortSignal.timeout(10 * INTERVAL))).json();
  } catch (error) {
    drawBanner('stuck', element('p', '', element('strong', '', 'The agent does not answer. What follows is out of date.'), element('code', '', error.message)));
    document.title = 'No answer · flumewasm';
  }
  document.body.classList.toggle('offline', !report);
  setTimeout(refresh, INTERVAL);
  if (!report) return;
  enrich(report);
  for (const draw of [drawHeader, drawFindings, drawGraph, drawTenants, drawDetail]) draw(report);
}

document.addEventListener('click', event => {
  const id = event.target.closest('[data-id]')?.dataset.id;
  if (id) openDetail(id, recent.at(-1));
});
byId('tenant-filter').addEventListener('input', () => drawTenants(recent.at(-1)));
refresh();
