heat_template_version: 2016-10-14
parameters:
  length: {type: number}
resources:
  inner:
    type: templates/word.yaml
    properties: {length: {get_param: length}}
