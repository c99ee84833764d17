# These draw on brute-force.yml and password-spraying.yml.
title: Successful authentication
id: 0b8a1f0e-5d0c-4b6e-9a57-2f1c6f4e7a04
name: successful_authentication
description: Any successful authentication, in any product.
author: The livefire-mcp maintainers
license: Apache-2.0
logsource:
  product: livefire
  category: authentications
detection:
  success:
    outcome: success
  condition: success
level: informational
---
title: Successful authentication after many failures of the account
id: 0b8a1f0e-5d0c-4b6e-9a57-2f1c6f4e7a05
description: The address that guessed the account's password may have found it.
author: The livefire-mcp maintainers
license: Apache-2.0
tags:
  - attack.credential-access
  - attack.t1110.001
  - attack.t1078
correlation:
  type: temporal_ordered
  rules:
    - brute_force
    - successful_authentication
  group-by:
    - src_ip
    - user
  timespan: 1h
level: high
---
title: Successful authentication from an address that sprayed passwords
id: 0b8a1f0e-5d0c-4b6e-9a57-2f1c6f4e7a06
description: One of the passwords that the address tried may have been right.
author: The livefire-mcp maintainers
license: Apache-2.0
tags:
  - attack.credential-access
  - attack.t1110.003
  - attack.t1078
correlation:
  type: temporal_ordered
  rules:
    - password_spraying
    - successful_authentication
  group-by:
    - src_ip
  timespan: 1h
level: high
