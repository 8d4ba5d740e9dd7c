# texture before and after random-subset selection, for every classifier.
recipes: [texture]
set:
  learner.outputs: {compare: [], pictures: false}
grid:
  learner.classifier:
    [svm-linear, svm-poly1, svm-poly4, svm-sigmoid, svm, forest, xgboost, naive-bayes, mlp]
  learner.selection.strategy: [none, random]
