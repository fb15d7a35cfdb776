// Puts the charts on the shared axis, and lets people zoom.

const MAPS_AT_FIRST = 4;
const DRAG_PIXELS_MIN = 4;

/** @type {Chart[]} */
const plots = [];
/** @type {Map<PageMap, Chart>} */
const shownMaps = new Map();

function drawTimeline() {
    scale.layOut(Math.max(1, byId('charts').querySelector('canvas')?.clientWidth ?? 1));
    for (const each of [...plots, ...shownMaps.values()])
        each.draw();
    byId('zoom-out').toggleAttribute('disabled', scale.to - scale.from >= 1);
    byId('zoom-reset').toggleAttribute('disabled', scale.to - scale.from >= 1);
}

/** @param {string} title @param {HTMLElement} key */
function chartHeading(title, key) {
    return element('div', 'chart-heading', element('h3', '', title), key);
}

/** @param {PageMap[]} added */
function showMaps(added) {
    for (const map of added.filter(each => !shownMaps.has(each)))
        shownMaps.set(map, mapChart(map));
    const parts = [];
    for (const isSampled of [false, true]) {
        const all = report.maps.filter(map => map.isSampled === isSampled);
        const maps = all.filter(map => shownMaps.has(map));
        const hidden = all.filter(map => !shownMaps.has(map));
        const title = isSampled ? 'Sampled residency: estimates, not counted migrations'
                                : 'Where pages lived';
        if (maps.length > 0)
            parts.push(chartHeading(title, mapLegend(maps)),
                       ...maps.map(map => shownMaps.get(map)?.row ?? ''));
        if (hidden.length > 0)
            parts.push(button(`More maps (${hidden.length})`, 'more', () => {
                showMaps(hidden.slice(0, 2 * MAPS_AT_FIRST));
                byId('charts').focus({preventScroll : true});
            }));
    }
    byId('maps').replaceChildren(...parts);
    drawTimeline();
}

/**
 * A button that brings an allocation's map into view.
 * @param {string} label @param {number|undefined} allocation
 */
function mapButton(label, allocation) {
    const maps = report.maps.filter(map => map.allocation === allocation);
    if (maps.length === 0)
        return null;
    const made = button(label, 'link', () => {
        showMaps(maps);
        shownMaps.forEach((each, map) => each.row.classList.toggle('chosen', maps.includes(map)));
        byId('charts').focus({preventScroll : true});
        shownMaps.get(maps[0])?.row.scrollIntoView({block : 'center'});
    });
    made.title = 'Show where its pages lived';
    return made;
}

/** @param {number} factor @param {number} shift In widths of the view. */
function moveView(factor, shift = 0) {
    const span = scale.to - scale.from;
    const middle = scale.from + span * (0.5 + shift);
    scale.show(middle - span * factor / 2, middle + span * factor / 2);
    drawTimeline();
}

function zoomByDragging() {
    const [charts, selection] = [ byId('charts'), byId('selection') ];
    charts.addEventListener('pointerdown', press => {
        if (!(press.target instanceof HTMLCanvasElement) || press.button !== 0)
            return;
        const box = press.target.getBoundingClientRect();
        const drag = new AbortController();
        let [left, right] = [ press.clientX, press.clientX ];
        drag.signal.addEventListener('abort', () => selection.hidden = true);
        addEventListener('pointermove', move => {
            const x = Math.max(box.left, Math.min(move.clientX, box.right));
            [left, right] = [ Math.min(x, press.clientX), Math.max(x, press.clientX) ];
            selection.hidden = false;
            selection.style.left = `${left - charts.getBoundingClientRect().left}px`;
            selection.style.width = `${right - left}px`;
        }, {signal : drag.signal});
        addEventListener('pointercancel', () => drag.abort(), {signal : drag.signal});
        addEventListener('pointerup', () => {
            drag.abort();
            if (right - left >= DRAG_PIXELS_MIN)
                scale.show(scale.positionAt(left - box.left), scale.positionAt(right - box.left));
            drawTimeline();
        }, {signal : drag.signal});
    });
}

function addTimelineControls() {
    /** @type {Record<string, (() => void)|undefined>} */
    const keys = {
        '+' : () => moveView(0.5),
        '=' : () => moveView(0.5),
        '-' : () => moveView(2),
        '0' : () => moveView(2 / (scale.to - scale.from)),
        'ArrowLeft' : () => moveView(1, -0.25),
        'ArrowRight' : () => moveView(1, 0.25),
    };
    byId('charts').addEventListener('keydown', event => {
        const action = event.ctrlKey || event.metaKey || event.altKey ? undefined : keys[event.key];
        if (action)
            event.preventDefault();
        action?.();
    });
    for (const [id, key] of [[ 'zoom-in', '+' ], [ 'zoom-out', '-' ], [ 'zoom-reset', '0' ]])
        byId(id).addEventListener('click', () => keys[key]?.());
    const compress = /** @type {HTMLInputElement} */ (byId('compress'));
    byId('compress-label').hidden = IDLE_COLUMNS.size === 0;
    compress.checked = true;
    compress.addEventListener('change', () => {
        scale.compress(compress.checked);
        drawTimeline();
    });
    zoomByDragging();
    addEventListener('resize', drawTimeline);
}

function trafficLegend() {
    /** @type {[string, string, string][]} */
    const entries = [
        [ 'htod_bytes', 'to-gpu', 'to GPU (up)' ],
        [ 'dtod_bytes', 'between-gpus', 'between GPUs (up)' ],
        [ 'dtoh_bytes', 'to-host', 'to host (down)' ],
        [ 'bytes_by_cause.eviction', 'evicting', 'evicted (down)' ],
    ];
    const key = legend(
        entries.filter(([ metric ]) => isPresent(metric)).map(([, name,
                                                                meaning ]) => [name, meaning]));
    if (IDLE_COLUMNS.size > 0)
        key.append(element('span', '', element('i', 'hatched'), 'no traffic, compressed'));
    return key;
}

function addTimeline() {
    const [axis, traffic, lanes] = [ axisChart(), trafficCharts(), laneCharts() ];
    const isJob = report.rankCount > 1;
    plots.push(axis, ...traffic, ...lanes);
    byId('charts').prepend(axis.row);
    if (traffic.length > 0)
        byId('plots').append(
            chartHeading(isJob ? 'Traffic of all ranks' : 'Traffic', trafficLegend()),
            ...traffic.map(each => each.row));
    if (lanes.length > 0 && isJob)
        byId('plots').append(chartHeading(`Rank ${report.laneRank}, the busiest`, legend([])));
    byId('plots').append(...lanes.map(each => each.row));
    byId('timeline-hint').textContent = [
        'Drag across a chart to zoom, or use + − ← → and 0. For finer detail, make the report again with --time FROM:TO.',
        isJob
            ? 'Each map shows the rank in which the allocation moved most; --rank chooses another.'
            : '',
        report.spansLeftOut
            ? `${
                  groupedText(
                      report
                          .spansLeftOut)} regions or kernels did not fit in the lanes; --format trace has them.`
            : '',
    ].join(' ');
    addTimelineControls();
    showMaps([ false, true ].flatMap(
        isSampled =>
            report.maps.filter(map => map.isSampled === isSampled).slice(0, MAPS_AT_FIRST)));
}
