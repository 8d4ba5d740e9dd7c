# Liveness from 54 LBP bins of the face and its surroundings, with an SVM.
# These settings carry over best to an unseen webcam. docs/studies.md has the figures.
method: lbp
task: liveness
inputs:
  face:
    crop: square
    scale: 4
    size: 64
    colour: grey
    resize: bilinear
    feature: {name: lbp}
sampling: {mode: spread, count: 30}
thresholds: {rule: fixed}
learner:
  scaling: standard
  pca: {components: 0}
  lda: none
  classifier: svm
  search: {draws: 0, folds: 5}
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
      search: {folds: 3}
