"""What a fleet's model holds, for `tinyrads inspect`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tinyrads.trips.cohort import Cohort
from tinyrads.trips.features import FEATURES

if TYPE_CHECKING:
    from tinyrads.trips.model import Fleet


def describe(fleet: "Fleet") -> dict[str, Any]:
    first = fleet.cohorts[0].drivers[0].autoencoder
    return {
        "kind": "trips",
        "method": fleet.method or "default",
        "autoencoder": str(first.detector.blueprint.network),
        "features": list(FEATURES),
        "drivers": {
            driver.name: {"cohort": number, **_driver(cohort, n)}
            for number, cohort in enumerate(fleet.cohorts, 1)
            for n, driver in enumerate(cohort.drivers)
        },
        "set_aside": fleet.set_aside,
    }


def _driver(cohort: Cohort, n: int) -> dict[str, Any]:
    driver = cohort.drivers[n]
    facts = {
        "training_trips": len(driver.training_errors),
        "test_trips": len(driver.test_errors),
        "threshold": cohort.thresholds[n],
        "test_errors_above_threshold": int((driver.test_errors > driver.threshold).sum()),
        "ks_statistic": driver.ks[0],
        "ks_p_value": driver.ks[1],
        "overfits": driver.overfits,
    }
    if memory := cohort.memory:
        routes = memory.routes[(memory.styles.owners == n) & (memory.routes >= 0)]
        facts |= {"repeated_routes": len(np.unique(routes)), "trips_on_them": len(routes)}
    return facts
