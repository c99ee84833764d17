title: Failed authentication, or an unknown account
id: 0b8a1f0e-5d0c-4b6e-9a57-2f1c6f4e7a07
name: refused_account
description: Where sshd takes only keys, a guess leaves no failure but an unknown account.
author: The livefire-mcp maintainers
license: Apache-2.0
logsource:
  product: livefire
  category: authentications
detection:
  refused:
    - outcome: failure
    - reason: unknown user
  condition: refused
level: informational
---
title: Failed authentications of many accounts from one address
id: 0b8a1f0e-5d0c-4b6e-9a57-2f1c6f4e7a03
name: password_spraying
description: Someone may be trying a few passwords on every account, to avoid lockouts.
author: The livefire-mcp maintainers
license: Apache-2.0
tags:
  - attack.credential-access
  - attack.t1110.003
correlation:
  type: value_count
  rules:
    - refused_account
  group-by:
    - src_ip
  timespan: 30m
  condition:
    field: user
    gte: 5
falsepositives:
  - A gateway or a proxy that many people share
level: medium
