"""The rule that holds in every view: rows add up to the totals."""

VIEWS = (
    *("allocation", "instance", "region", "kernel", "stack", "line", "cause", "device", "rank"),
    *("thread", "region,allocation", "kernel,cause,device", "line,instance,thread,stack"),
)
COUNTS = ("htod_count", "dtoh_count", "dtod_count")
# Only some views have these, and regions lie inside one another.
KERNEL_TIMES, REGION_TIMES = ("gpu_time_ns", "launches"), ("wall_ns", "entries")


def flat(metrics):
    causes = {f"bytes_by_cause.{k}": v for k, v in metrics["bytes_by_cause"].items()}
    return {k: v for k, v in metrics.items() if k != "bytes_by_cause"} | causes


def with_traffic(result):
    """Leaves out the rows of code that only ran."""
    metrics = set(flat(result["totals"])) - {*KERNEL_TIMES, *REGION_TIMES, "lower_bounds"}
    return [row for row in result["rows"] if any(flat(row)[metric] for metric in metrics)]


def assert_adds_up(result):
    rows = [flat(row) for row in result["rows"]]
    for metric, total in flat(result["totals"]).items():
        values = [row[metric] for row in rows if row[metric] is not None]
        if metric in REGION_TIMES or (metric in KERNEL_TIMES and not values):
            continue
        if total is None:
            assert not values, metric
        elif metric == "round_trips":
            assert max(values, default=0) == total
        elif metric in COUNTS and rows and "allocation" in rows[0]:
            assert sum(values) >= total, metric  # a shared migration counts in each row
        else:
            assert sum(values) == total, metric
