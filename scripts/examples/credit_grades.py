"""Find the grades that contradict each other, and grade new cases with a monotone model."""

from pathlib import Path

import weka_ordinal as wo

HERE = Path(__file__).parent

data = wo.load(
    HERE / "credit.csv",
    order={
        "history": ["poor", "fair", "good", "excellent"],
        "collateral": ["none", "partial", "full"],
    },
    class_order=["D", "C", "B", "A"],
    directions={"debt_ratio": -1},
)
print(wo.audit(data, top=5))
print(wo.predict(data, HERE / "credit_new.csv"))
