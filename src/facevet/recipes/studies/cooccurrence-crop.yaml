# cooccurrence on the face crop beside the whole frame, for every classifier.
recipes: [cooccurrence]
set:
  learner.outputs: {compare: [], pictures: false}
grid:
  inputs.face.crop: [box, frame]
  learner.classifier: [logistic, naive-bayes, svm, svm-linear, forest]
