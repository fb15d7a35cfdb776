// The time axis, and traffic, stalls and faults over time.

/**
 * @typedef {object} Chart
 * @property {HTMLElement} row
 * @property {() => void} draw
 *
 * @typedef {object} Layer Bars from the baseline; a later layer covers an earlier one.
 * @property {string[]} metrics Their sum is drawn.
 * @property {string} colour
 * @property {boolean} [isDownward]
 */

const TICK_PIXELS = 120;

/**
 * @param {(Node|string)[]} label @param {string} description @param {number} height
 * @param {(pen: CanvasRenderingContext2D) => void} paint
 * @param {Parameters<typeof addTooltip>[1]} describe
 * @returns {Chart}
 */
function chart(label, description, height, paint, describe) {
    const canvas = element('canvas');
    canvas.setAttribute('role', 'img');
    canvas.setAttribute('aria-label', description);
    addTooltip(canvas, describe);
    return {
        row : element('div', 'chart', element('div', 'label', ...label), canvas),
        draw : () => paint(beginDrawing(canvas, height)),
    };
}

/** @param {CanvasRenderingContext2D} pen @param {number} height */
function markGaps(pen, height) {
    for (const gap of scale.gaps())
        hatch(pen, gap.left, gap.right, height, colour('hatch'));
}

/**
 * The next of 1, 2, 5, 10, 20 and so on.
 * @param {number} value
 */
function roundUp(value) {
    const power = 10 ** Math.floor(Math.log10(value));
    return power * ([ 1, 2, 5 ].find(factor => factor * power >= value) ?? 10);
}

/** @param {CanvasRenderingContext2D} pen @param {number} left @param {number} right */
function drawTicks(pen, left, right) {
    const [start, end] = [ scale.timeAt(left), scale.timeAt(right) ];
    const step = roundUp(Math.max(1, (end - start) / (right - left) * TICK_PIXELS * 0.7));
    for (let time = Math.ceil(start / step) * step; time < end; time += step) {
        const [x, text] = [ Math.round(scale.timeX(time)), momentText(time, step) ];
        if (x + 4 + pen.measureText(text).width >= right)
            break;
        pen.fillRect(x, 6, 1, 16);
        pen.fillText(text, x + 4, 12);
    }
}

function axisChart() {
    const made = chart([ element('span', 'muted', 'Time since start') ], 'Time axis', 22, pen => {
        pen.fillStyle = colour('muted');
        let left = 0;
        for (const gap of [...scale.gaps(), null]) {
            const right = gap ? gap.left : scale.width;
            if (right - left >= 1)
                drawTicks(pen, left, right);
            if (!gap)
                break;
            const texts = [ 3, 2 ].map(
                digits => `+${durationText(Number(bucketDuration(gap).toPrecision(digits)))}`);
            const text =
                texts.find(each => pen.measureText(each).width < gap.right - gap.left) ?? '⋯';
            pen.fillStyle = colour('unknown');
            pen.fillRect(gap.left, 3, gap.right - gap.left, 18);
            pen.fillStyle = colour('muted');
            pen.fillText(text, (gap.left + gap.right - pen.measureText(text).width) / 2, 12);
            left = gap.right;
        }
    }, describeTraffic);
    made.row.classList.add('axis');
    return made;
}

/** @param {number} x */
function describeTraffic(x) {
    const bucket = scale.bucketAt(x);
    if (!bucket)
        return null;
    /** @type {Details} */
    const details =
        Object.keys(report.series)
            .filter(isPresent)
            .map(metric => [METRIC_TITLES[metric], valueText(metric, amountIn(metric, bucket))]);
    return {title : bucketTitle(bucket), details};
}

/**
 * Draws rates, since buckets differ in length.
 * @param {string} title @param {number} height @param {Layer[]} layers
 * @param {(perNanosecond: number) => string} rateText
 */
function rateChart(title, height, layers, rateText) {
    const peakLabel = element('small');
    return chart([ element('b', '', title), peakLabel ], `${title} over time`, height, pen => {
        const rates = layers.map(
            layer => scale.buckets.map(
                bucket => layer.metrics.reduce((sum, metric) => sum + amountIn(metric, bucket), 0) /
                          bucketDuration(bucket)));
        const [up, down] = [ false, true ].map(
            isDownward => Math.max(
                0, ...rates.filter((_, i) => Boolean(layers[i].isDownward) === isDownward).flat()));
        const pixels = (height - 6) / (up + down || 1);
        const baseline = down ? Math.round(3 + up * pixels) : height - 3;
        peakLabel.textContent = `peak ${rateText(Math.max(up, down))}`;
        markGaps(pen, height);
        pen.fillStyle = colour('line');
        pen.fillRect(0, baseline, scale.width, 1);
        layers.forEach((layer, index) => {
            pen.fillStyle = colour(layer.colour);
            scale.buckets.forEach((bucket, i) => {
                const length = rates[index][i] && Math.max(1, rates[index][i] * pixels);
                pen.fillRect(bucket.left, layer.isDownward ? baseline + 1 : baseline - length,
                             Math.max(1, bucket.right - bucket.left), length);
            });
        });
    }, describeTraffic);
}

function trafficCharts() {
    const charts = [];
    if ([ 'htod_bytes', 'dtoh_bytes', 'dtod_bytes' ].some(isPresent)) {
        charts.push(rateChart(
            'Migrations', 96,
            [
                {metrics : [ 'htod_bytes', 'dtod_bytes' ], colour : 'between-gpus'},
                {metrics : [ 'htod_bytes' ], colour : 'to-gpu'},
                {metrics : [ 'dtoh_bytes' ], colour : 'to-host', isDownward : true},
                {metrics : [ 'bytes_by_cause.eviction' ], colour : 'evicting', isDownward : true},
            ].slice(isPresent('dtod_bytes') ? 0 : 1),
            rate => `${bytesText(rate * 1e9)}/s`));
    }
    if (isPresent('gpu_stall_ns'))
        charts.push(rateChart('GPU stall', 38, [ {metrics : [ 'gpu_stall_ns' ], colour : 'stall'} ],
                              rate => rate > 1.05
                                          ? `${Number(rate.toFixed(1))} GPUs at once`
                                          : `${percentText(Math.min(1, rate))} of the time`));
    if (isPresent('cpu_faults'))
        charts.push(rateChart('CPU faults', 38, [ {metrics : [ 'cpu_faults' ], colour : 'stall'} ],
                              rate => `${scaledText(rate * 1e9, 1000, [ '', 'k', 'M', 'G' ])}/s`));
    return charts;
}
