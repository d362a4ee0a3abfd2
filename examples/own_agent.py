from my_agent import answer

import honed

book, question = honed.Playbook("support"), "What does Bo owe?"
with book.run(question, id="request-1") as run:
    run.record(answer(question, run.lessons))
book.feedback("request-1", passed=False, note="Amounts are in cents.")  # later, from any process
print(book.learn().diff)  # nightly
