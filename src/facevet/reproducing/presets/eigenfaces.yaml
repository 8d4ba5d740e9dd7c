# Eigenfaces: four representations by four classifiers.
title: Eigenfaces against face swaps, after vojteskas/EigenFaces
notes:
  - On the original's test set, always answering attack has an accuracy of 83.08%.
  - An orthonormal DCT is a rotation, which PCA undoes, so it scores as the pixels do.
recipe:
  name: eigenfaces
  method: eigenfaces
  task: deepfake
  inputs:
    face: {crop: box, size: 128, colour: rgb, resize: bicubic, feature: {name: pixels}}
  sampling: {mode: first}
  validation: {share: 0}
  thresholds: {rule: fixed}
  learner:
    scaling: none
    pca: {components: 50, fit_on: all}
    balanced: false
    outputs: {pictures: false}
tables:
  representations:
    caption: Half of the people train, and the others test.
    splits: {by person: "holdout:0.5"}
    grid:
      classifier:
        nearest neighbour: {learner.classifier: nearest-neighbour}
        svm: {learner.classifier: svm}
        lda: {learner.classifier: lda}
        qda: {learner.classifier: qda}
      representation:
        grey pixels: {inputs.face.colour: grey, inputs.face.feature.name: pixels}
        grey DCT: {inputs.face.colour: grey, inputs.face.feature.name: dct}
        RGB pixels: {inputs.face.colour: rgb, inputs.face.feature.name: pixels}
        RGB DCT: {inputs.face.colour: rgb, inputs.face.feature.name: dct}
    extras:
      lda: {learner.outputs.pictures: true}
    figures: [auc, balanced_accuracy, accuracy]
    across: representation
    published:
      columns: [classifier, representation, data, accuracy]
      rows:
        - [nearest neighbour, grey pixels, Celeb-DF v2, .6844]
        - [nearest neighbour, grey DCT, Celeb-DF v2, .7033]
        - [nearest neighbour, RGB pixels, Celeb-DF v2, .7023]
        - [nearest neighbour, RGB DCT, Celeb-DF v2, .7023]
        - [svm, grey pixels, Celeb-DF v2, .8315]
        - [svm, grey DCT, Celeb-DF v2, .8312]
        - [svm, RGB pixels, Celeb-DF v2, .8312]
        - [svm, RGB DCT, Celeb-DF v2, .8312]
        - [lda, grey pixels, Celeb-DF v2, .8356]
        - [lda, grey DCT, Celeb-DF v2, .8339]
        - [lda, RGB pixels, Celeb-DF v2, .8339]
        - [lda, RGB DCT, Celeb-DF v2, .8339]
        - [qda, grey pixels, Celeb-DF v2, .6968]
        - [qda, grey DCT, Celeb-DF v2, .7019]
        - [qda, RGB pixels, Celeb-DF v2, .6775]
        - [qda, RGB DCT, Celeb-DF v2, .6775]
profiles:
  quick:
    max_files: 200
    set: {inputs.face.size: 32, learner.pca.components: 5}
    only: {representation: [grey pixels, RGB DCT]}
