# Face swaps from 375 co-occurrence values of gradient residuals, with an SVM.
method: cooccurrence
task: deepfake
inputs:
  face:
    crop: box
    size: 128
    colour: rgb
    resize: bilinear
    feature:
      name: cooccurrence
      parameters: {variant: pairs, min_max: true}
sampling: {mode: spread, count: 30}
thresholds: {rule: fixed}
learner:
  scaling: auto
  resampling: none
  classifier: svm
  outputs: {compare: [logistic, naive-bayes, svm, svm-linear, forest]}
profiles:
  quick:
    sampling: {count: 4}
    learner:
      parameters:
        xgboost: {n_estimators: 100}
        mlp: {max_iter: 1000}
