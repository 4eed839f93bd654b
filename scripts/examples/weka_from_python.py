"""Cross-validate any Weka classifier, and get Weka's own figures."""

import weka_ordinal as wo

data = wo.load("car")  # or an ARFF, CSV, Excel or KEEL file
learner = wo.WekaClassifier("weka.classifiers.trees.J48 -C 0.25")
result = wo.cross_validate(learner, data, folds=10, seed=1)
print(result.summary())
