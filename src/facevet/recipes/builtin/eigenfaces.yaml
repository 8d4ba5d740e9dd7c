# Face swaps from 50 principal components of the pixels or their DCT. A weak baseline.
method: eigenfaces
task: deepfake
inputs:
  face:
    crop: box
    size: 128
    colour: rgb
    resize: bicubic
    feature: {name: pixels}
sampling: {mode: first}
thresholds: {rule: fixed}
learner:
  scaling: none
  pca: {components: 50, fit_on: all}
  balanced: true
  classifier: svm
  outputs: {compare: [nearest-neighbour, svm, lda, qda]}
profiles:
  quick:
    inputs: {face: {size: 64}}
    sampling: {mode: spread, count: 4}
    learner:
      pca: {components: 10}
      parameters:
        xgboost: {n_estimators: 100}
        mlp: {max_iter: 1000}
