title: Failed authentication
id: 0b8a1f0e-5d0c-4b6e-9a57-2f1c6f4e7a01
name: failed_authentication
description: Any failed attempt to authenticate, in any product. The correlation counts these.
author: The livefire-mcp maintainers
license: Apache-2.0
logsource:
  product: livefire
  category: authentications
detection:
  failure:
    outcome: failure
  condition: failure
level: informational
---
title: Many failed authentications of one account from one address
id: 0b8a1f0e-5d0c-4b6e-9a57-2f1c6f4e7a02
name: brute_force
description: Someone may be guessing the account's password.
author: The livefire-mcp maintainers
license: Apache-2.0
tags:
  - attack.credential-access
  - attack.t1110.001
correlation:
  type: event_count
  rules:
    - failed_authentication
  group-by:
    - src_ip
    - user
  timespan: 10m
  condition:
    gte: 10
falsepositives:
  - A service that keeps trying an old password
level: medium
