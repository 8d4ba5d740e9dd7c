# Face swaps from 375 co-occurrence values of gradient residuals, with logistic regression.
# These settings do best on unseen videos of a data set. docs/studies.md has the figures.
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
      parameters: {variant: pairs, min_max: false}
sampling: {mode: spread, count: 30}
thresholds: {rule: fixed}
learner:
  scaling: auto
  resampling: none
  classifier: logistic
  outputs: {compare: [logistic, naive-bayes, svm, svm-linear, forest]}
profiles:
  quick:
    sampling: {count: 4}
    learner:
      parameters:
        xgboost: {n_estimators: 100}
        mlp: {max_iter: 1000}
