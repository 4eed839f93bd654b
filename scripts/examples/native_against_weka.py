"""Check a native learner against Weka's, row by row. Weka's is downloaded on first need."""

import weka_ordinal as wo

comparison = wo.compare(wo.OSDL(balanced=True), wo.load("esl"))
print(comparison)  # the rows that differ, and both times
assert comparison.agrees
