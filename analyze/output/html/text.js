// Figures as people read them.

const NOT_MEASURED = '–';

/** @type {Record<string, string>} */
const METRIC_TITLES = {
    'htod_bytes' : 'To GPU',
    'dtoh_bytes' : 'To host',
    'dtod_bytes' : 'Between GPUs',
    'bytes_by_cause.eviction' : 'Evicted',
    'round_trips' : 'Round trips',
    'gpu_faults' : 'GPU faults',
    'gpu_fault_groups' : 'GPU fault groups',
    'cpu_faults' : 'CPU faults',
    'thrashing_events' : 'Thrashing',
    'remote_map_bytes' : 'Mapped remotely',
    'throttle_ns' : 'Throttled',
    'copy_ns' : 'Copy time',
    'gpu_stall_ns' : 'GPU stall',
    'in_place_ns' : 'In place',
    'gpu_time_ns' : 'Kernel time',
    'launches' : 'Launches',
    'wall_ns' : 'Wall time',
    'entries' : 'Entries',
};

/** @param {number} value @param {number} step @param {string[]} units */
function scaledText(value, step, units) {
    let unit = 0;
    for (; value >= 999.5 && unit < units.length - 1; unit++)
        value /= step;
    return value === 0 ? '0' : Number(value.toFixed(value < 99.95 ? 1 : 0)) + units[unit];
}

/** @param {number} bytes */
function bytesText(bytes) {
    return scaledText(bytes, 1024, [ ' B', ' KiB', ' MiB', ' GiB', ' TiB', ' PiB', ' EiB' ]);
}

/** @param {number} nanoseconds */
function durationText(nanoseconds) {
    return scaledText(nanoseconds, 1000, [ ' ns', ' µs', ' ms', ' s' ]);
}

/** @param {number} count */
function groupedText(count) {
    return count.toLocaleString('en-US');
}

/** @param {number} share */
function percentText(share) {
    return `${Number((100 * share).toPrecision(share < 0.1 ? 2 : 3))}%`;
}

/** @param {string} metric @param {number|null} value */
function valueText(metric, value) {
    if (value === null)
        return NOT_MEASURED;
    if (metric.includes('bytes'))
        return bytesText(value);
    return metric.endsWith('_ns') ? durationText(value) : groupedText(Math.round(value));
}

/**
 * A moment, with enough digits to tell it from one that is `resolution` later.
 * @param {number} time @param {number} resolution
 */
function momentText(time, resolution) {
    const inSeconds = report.edges[report.edges.length - 1] >= 1e9;
    const unit = inSeconds ? 1e9 : 1e6;
    const digits = Math.min(9, Math.max(0, Math.ceil(Math.log10(unit / resolution) - 1e-9)));
    return `${(time / unit).toFixed(digits)} ${inSeconds ? 's' : 'ms'}`;
}
