stages:
- {id: qa, check: true}
- {id: me, human: true}
