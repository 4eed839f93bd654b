"""Load benchmark sets, and see how monotone they are."""

import weka_ordinal as wo

for name in ("car", "nursery", "era", "esl", "lev", "swd"):
    data = wo.load(name)
    m = wo.monotonicity(data.X, data.y)
    print(f"{name:8} DgrMon {m.dgrmon:.4f}  OM {m.om:.4f}")
print(wo.load_rankings("vowel"))
