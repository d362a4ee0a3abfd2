import sys

import honed

database, solved, question = sys.argv[1:]
checks = [honed.runs_on(database)]
agent = honed.Agent("Answer with one SQLite query.", checks=checks, playbook="sql")
agent.learn(solved)
print(agent.run(question, rules=["Name every column"]).answer)
