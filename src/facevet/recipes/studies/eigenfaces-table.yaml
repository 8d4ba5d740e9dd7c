# eigenfaces: four representations by four classifiers.
recipes: [eigenfaces]
set:
  learner.outputs.compare: []
grid:
  representation:
    grey pixels: {inputs.face.colour: grey, inputs.face.feature.name: pixels}
    grey DCT:
      {inputs.face.colour: grey, inputs.face.feature.name: dct, inputs.face.feature.parameters.log: false}
    RGB pixels: {inputs.face.colour: rgb, inputs.face.feature.name: pixels}
    RGB DCT:
      {inputs.face.colour: rgb, inputs.face.feature.name: dct, inputs.face.feature.parameters.log: false}
  learner.classifier: [nearest-neighbour, svm, lda, qda]
