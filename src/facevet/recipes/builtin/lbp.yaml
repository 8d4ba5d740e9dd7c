# Liveness from 54 LBP bins: PCA, an LDA value and a searched forest or SVM.
method: lbp
task: liveness
inputs:
  face:
    crop: box
    size: 64
    colour: grey
    resize: bilinear
    feature: {name: lbp}
sampling: {mode: spread, count: 30}
thresholds: {rule: fixed}
learner:
  scaling: standard
  pca: {components: variance, variance: 0.8}
  lda: components
  classifier: forest
  search: {draws: 60, folds: 5}
  outputs: {compare: [svm, forest], ablation: true}
profiles:
  quick:
    sampling: {count: 4}
    learner:
      pca: {candidates: [2, 5, 10]}
      parameters:
        forest: {n_estimators: 30}
        xgboost: {n_estimators: 100}
        mlp: {max_iter: 1000}
      search: {draws: 4, folds: 3}
