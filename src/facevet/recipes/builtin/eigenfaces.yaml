# Face swaps from 50 principal components of the DCT's logarithm, with an SVM.
# Those of the pixels score little above chance. docs/studies.md has the figures.
method: eigenfaces
task: deepfake
inputs:
  face:
    crop: box
    size: 128
    colour: grey
    resize: bicubic
    feature: {name: dct, parameters: {log: true}}
sampling: {mode: spread, count: 4}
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
    learner:
      pca: {components: 10}
      parameters:
        xgboost: {n_estimators: 100}
        mlp: {max_iter: 1000}
