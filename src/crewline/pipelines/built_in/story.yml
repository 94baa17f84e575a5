description: Analyse a story, build its pieces in parallel, verify, review and sign off.
stages:
  - id: analyse
    persona: product
    prompt: Work out what the story takes, and how anyone can tell that it is done.
    split: true
    hold_on_questions: true

  - id: build
    persona: dev
    prompt: Build it, with its tests.
    parallel: 3

  - id: verify
    persona: qa
    prompt: Find out whether the merged work does what the story and the criteria say.
    receives: [analyse, build]
    check: true
    send_back: build

  - id: review
    persona: reviewer
    prompt: Review the whole change.
    receives: [analyse, build, verify]
    send_back: build

  - id: sign-off
    human: true
    receives: [verify, review]
    check: true
    send_back: [build, analyse]
