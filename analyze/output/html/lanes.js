// Regions, kernels and markers along the time axis.

const LANE_HEIGHT = 19;

/**
 * A span that hides others covers its whole columns.
 * @param {number[]} span
 */
function spanEdges([ start, duration, , hidden ]) {
    const [first, last] =
        [ start, start + Math.max(0, duration - 1) ].map(time => intervalOf(report.edges, time));
    const isDense = hidden > 0 && !IDLE_COLUMNS.has(first) && !IDLE_COLUMNS.has(last);
    const left = isDense ? scale.edgeX(first) : scale.timeX(start);
    const right = isDense ? scale.edgeX(last + 1) : scale.timeX(start + duration);
    return [ left, Math.max(right, left + 1.5) ];
}

/** @param {CanvasRenderingContext2D} pen @param {string} text @param {number} room */
function fittedText(pen, text, room) {
    const width = pen.measureText(text).width;
    const length = Math.floor(text.length * (room - 10) / width);
    return width <= room ? text : length >= 3 ? `${text.slice(0, length)}…` : '';
}

/** @param {CanvasRenderingContext2D} pen @param {Lane} lane */
function drawLane(pen, lane) {
    const isMarker = lane.kind === 'marker';
    const [fill, thin, ink] = [ `${lane.kind}-span`, 'thin-span', 'text' ].map(colour);
    markGaps(pen, LANE_HEIGHT);
    lane.spans.forEach((span, i) => {
        const [left, right] = spanEdges(span).map(x => Math.max(-2, Math.min(x, scale.width + 2)));
        const isThin = right - left < 4;
        pen.fillStyle = isMarker ? ink : isThin ? thin : fill;
        pen.fillRect(left, 1, right - left - (isThin ? 0 : 1), LANE_HEIGHT - 2);
        const next = lane.spans[i + 1];
        const room = (!isMarker ? right : next ? scale.timeX(next[0]) : scale.width) - left - 8;
        pen.fillStyle = ink;
        if (room > 16 && right > 0)
            pen.fillText(fittedText(pen, report.spanNames[span[2]], room), left + 5,
                         LANE_HEIGHT / 2 + 0.5);
    });
}

/** @param {Lane} lane @param {number} x */
function describeSpan(lane, x) {
    const span = lane.spans.find(candidate => {
        const [left, right] = spanEdges(candidate);
        return x >= left - 1 && x <= right + 1;
    });
    if (!span)
        return null;
    const [start, duration, name, hidden] = span;
    /** @type {Details} */
    const details = [ [ 'Starts', momentText(start, Math.max(duration / 100, 1000)) ] ];
    if (lane.kind !== 'marker')
        details.push([ 'Lasts', durationText(duration) ]);
    if (hidden)
        details.push([ 'Others here', groupedText(hidden) ]);
    return {title : report.spanNames[name], details};
}

function laneCharts() {
    const threads =
        new Set(report.lanes.filter(lane => lane.kind === 'region').map(lane => lane.owner));
    return report.lanes.map((lane, i) => {
        const title = {
            region : threads.size > 1 ? `Regions, ${lane.thread ?? lane.owner}` : 'Regions',
            kernel : `Kernels, GPU ${lane.owner}`,
            marker : 'Markers',
        }[lane.kind];
        const before = report.lanes[i - 1];
        const isDeeper = before?.kind === lane.kind && before.owner === lane.owner;
        return chart(isDeeper ? [] : [ element('b', '', title) ], title, LANE_HEIGHT,
                     pen => drawLane(pen, lane), x => describeSpan(lane, x));
    });
}
