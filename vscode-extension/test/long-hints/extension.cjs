const { InlayHint, languages } = require('vscode');

exports.activate = () =>
  languages.registerInlayHintsProvider('cpp', {
    provideInlayHints(document) {
      const offset = document.getText().indexOf('1 << 20');
      const label = 'a_parameter_name_that_uses_up_the_whole_allowance:';
      return offset < 0 ? [] : [new InlayHint(document.positionAt(offset), label)];
    },
  });
