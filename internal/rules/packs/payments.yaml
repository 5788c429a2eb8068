rules:
  - id: payments.move-money
    title: Moves real money or ends a subscription
    reason: A refund, a payout or a transfer cannot be called back.
    safer: Use test mode or a test network, and let a person do it live.
    reaches: remote
    traits: [even-if-trusted, needs-person]
    forms:
      - program: stripe
        command:
          - refunds|payouts|transfers|transfer_reversals|fee_refunds|charges|credit_notes|topups|subscriptions create
          - payment_intents|charges confirm|capture
          - payment_intents create --confirm
          - subscriptions|subscription_schedules|payouts cancel|reverse
          - invoices pay|void_invoice
          - disputes close
          - post *refund*|*payouts*|*transfers*|*charges*|*/capture|*/confirm|*/cancel|*/pay|*/void
        flags: [--live, --api-key=sk_live_*, --api-key=rk_live_*]
      - {program: [bitcoin-cli, litecoin-cli], command: send|sendall|sendtoaddress|sendmany|sendrawtransaction, unless: [-regtest, -testnet, -testnet4, -signet]}
      - {program: lncli, command: sendcoins|sendmany|sendpayment|payinvoice, unless: [--network=regtest, --network=testnet, --network=simnet, --network=signet]}
      - {program: [solana, spl-token], command: transfer, unless: [-ud, -ul, -ut, -u=*devnet*, -u=*testnet*, -u=localhost, --url=*devnet*, --url=*testnet*, --url=*localhost*]}
      - {program: cast, command: send --value, flags: [--rpc-url=https://*, -r=https://*, --rpc-url=mainnet], unless: --rpc-url=*sepolia*}
    match: [stripe refunds create --charge ch_1 --live, stripe subscriptions cancel sub_1 --live, stripe post /v1/payouts --api-key sk_live_1, bitcoin-cli sendtoaddress bc1q 1]
    pass: [stripe refunds create --charge ch_1, stripe refunds list --live, bitcoin-cli -regtest sendtoaddress bcrt1q 1]
