# Sluice on AWS Lambda. docs/guides/deploy-lambda.md explains the parameters.
service: sluice
configValidationMode: error

params:
  default:
    eksCluster: ""
    eksEndpoint: ""
    eksCa: ""
    kubeconfigSecret: ""
    registry: ""
    clusterRoles: role/sluice-access
    organization: ""
    concurrency: 8
    secretKmsKey: ""
    queueKmsKey: ""
    permissionsBoundary: ""
    subnetIds: ""
    securityGroupIds: ""
    alarmTopic: ""
    settings: infra/lambda/settings.yml
    logRetentionDays: 14
    invocationsAlarm: 600

provider:
  name: aws
  runtime: nodejs24.x
  architecture: arm64
  versionFunctions: false
  logRetentionInDays: ${param:logRetentionDays}
  environment: ${file(${param:settings})}

package:
  excludeDevDependencies: false
  patterns: ["!**", "build/lambda/**"]

custom:
  name: ${self:service}-${sls:stage}
  environment:
    SLUICE_QUEUE_URL: !Ref Queue
    SLUICE_METRICS_QUEUE_URL: !Ref MetricsQueue
    SLUICE_EKS_CLUSTER: ${param:eksCluster}
    SLUICE_EKS_ENDPOINT: ${param:eksEndpoint}
    SLUICE_EKS_CA: ${param:eksCa}
    SLUICE_KUBECONFIG_SECRET: ${param:kubeconfigSecret}
    SLUICE_REGISTRY_PREFIX: ${param:registry}
  lambdaTrust:
    Version: "2012-10-17"
    Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
  consume: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
  writeLogs: [logs:CreateLogStream, logs:PutLogEvents]
  readKubeconfig: !If
    - HasSecret
    - { Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: "${param:kubeconfigSecret}" }
    - !Ref AWS::NoValue
  describeCluster: !If
    - HasEksCluster
    - Effect: Allow
      Action: eks:DescribeCluster
      Resource: !Sub "arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:cluster/${param:eksCluster}"
    - !Ref AWS::NoValue
  reachFleet: !If
    - HasRegistry
    - PolicyName: fleet
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Sub "arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${param:registry}*"
          - Effect: Allow
            Action: eks:DescribeCluster
            Resource: !Sub "arn:${AWS::Partition}:eks:*:${AWS::AccountId}:cluster/*"
          - {
              Effect: Allow,
              Action: sts:AssumeRole,
              Resource: !Sub "arn:${AWS::Partition}:iam::*:${param:clusterRoles}",
            }
    - !Ref AWS::NoValue
  decryptKubeconfig: !If
    - HasSecretKey
    - Effect: Allow
      Action: kms:Decrypt
      Resource: ${param:secretKmsKey}
    - !Ref AWS::NoValue
  # A sender needs both actions, since SQS decrypts each new data key once to check it.
  useQueueKey: !If
    - HasQueueKey
    - { Effect: Allow, Action: [kms:GenerateDataKey, kms:Decrypt], Resource: "${param:queueKmsKey}" }
    - !Ref AWS::NoValue
  queueKey: !If [HasQueueKey, "${param:queueKmsKey}", !Ref AWS::NoValue]
  sqsManagedKey: !If [HasQueueKey, false, true]
  boundary: !If [HasBoundary, "${param:permissionsBoundary}", !Ref AWS::NoValue]
  vpcPolicy: !If
    - InVpc
    - [!Sub "arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole"]
    - !Ref AWS::NoValue
  vpc:
    Properties:
      VpcConfig: !If
        - InVpc
        - SubnetIds: !Split [",", "${param:subnetIds}"]
          SecurityGroupIds: !Split [",", "${param:securityGroupIds}"]
        - !Ref AWS::NoValue
  alarmActions: !If [HasAlarmTopic, ["${param:alarmTopic}"], !Ref AWS::NoValue]

# A retry goes from reconcile through the delay queue and relay back to reconcile. Lambda's recursive loop detection
# would drop the sixteenth round, so it is off for these functions. The alarms on invocations catch a real loop instead.
functions:
  # Runs every function but metrics: limitador, kuadrant, rate-limits (with authentication), tls, dns and gates.
  reconcile:
    handler: build/lambda/lambda.reconcile
    role: ReconcileRole
    environment: ${self:custom.environment}
    memorySize: 1024
    timeout: 30
    recursiveLoop: Allow
    events:
      - sqs:
          {
            arn: !GetAtt Queue.Arn,
            batchSize: 10,
            maximumConcurrency: "${param:concurrency}",
            functionResponseType: ReportBatchItemFailures,
          }
  # A fetch can wait 20 s for its server. One key to an invocation, on a queue of its own, keeps that from delaying others.
  metrics:
    handler: build/lambda/lambda.metrics
    role: ReconcileRole
    environment: ${self:custom.environment}
    memorySize: 256
    timeout: 30
    recursiveLoop: Allow
    events:
      - sqs:
          {
            arn: !GetAtt MetricsQueue.Arn,
            batchSize: 1,
            maximumConcurrency: 128,
            functionResponseType: ReportBatchItemFailures,
          }
  relay:
    handler: build/lambda/lambda.relay
    role: RelayRole
    environment: { SLUICE_QUEUE_URL: !Ref Queue, SLUICE_METRICS_QUEUE_URL: !Ref MetricsQueue }
    memorySize: 256
    timeout: 10
    recursiveLoop: Allow
    events:
      - sqs: { arn: !GetAtt DelayQueue.Arn, batchSize: 10, functionResponseType: ReportBatchItemFailures }
  resync:
    handler: build/lambda/lambda.resync
    role: ResyncRole
    environment: ${self:custom.environment}
    memorySize: 512
    timeout: 30
    url: { authorizer: aws_iam }

resources:
  Conditions:
    HasEksCluster: !Not [!Equals ["${param:eksCluster}", ""]]
    HasSecret: !Not [!Equals ["${param:kubeconfigSecret}", ""]]
    HasRegistry: !Not [!Equals ["${param:registry}", ""]]
    HasOrganization: !Not [!Equals ["${param:organization}", ""]]
    HasSecretKey: !Not [!Equals ["${param:secretKmsKey}", ""]]
    HasQueueKey: !Not [!Equals ["${param:queueKmsKey}", ""]]
    HasBoundary: !Not [!Equals ["${param:permissionsBoundary}", ""]]
    InVpc: !Not [!Equals ["${param:subnetIds}", ""]]
    HasAlarmTopic: !Not [!Equals ["${param:alarmTopic}", ""]]

  # relay never calls the cluster, so it stays out of the VPC.
  extensions:
    ReconcileLambdaFunction: ${self:custom.vpc}
    MetricsLambdaFunction: ${self:custom.vpc}
    ResyncLambdaFunction: ${self:custom.vpc}

  Resources:
    # Sluice finds the delay and dead-letter queues by their names.
    # Each visibility timeout is six times its function's timeout.
    Queue:
      Type: AWS::SQS::Queue
      Properties:
        QueueName: ${self:custom.name}.fifo
        FifoQueue: true
        VisibilityTimeout: 180
        SqsManagedSseEnabled: ${self:custom.sqsManagedKey}
        KmsMasterKeyId: ${self:custom.queueKey}
        RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadQueue.Arn, maxReceiveCount: 5 }
    DelayQueue:
      Type: AWS::SQS::Queue
      Properties:
        QueueName: ${self:custom.name}-delay
        VisibilityTimeout: 60
        SqsManagedSseEnabled: ${self:custom.sqsManagedKey}
        KmsMasterKeyId: ${self:custom.queueKey}
        RedrivePolicy: { deadLetterTargetArn: !GetAtt DelayDeadQueue.Arn, maxReceiveCount: 5 }
    DeadQueue:
      Type: AWS::SQS::Queue
      Properties:
        QueueName: ${self:custom.name}-dead.fifo
        FifoQueue: true
        MessageRetentionPeriod: 1209600
        SqsManagedSseEnabled: ${self:custom.sqsManagedKey}
        KmsMasterKeyId: ${self:custom.queueKey}
    DelayDeadQueue:
      Type: AWS::SQS::Queue
      Properties:
        QueueName: ${self:custom.name}-delay-dead
        MessageRetentionPeriod: 1209600
        SqsManagedSseEnabled: ${self:custom.sqsManagedKey}
        KmsMasterKeyId: ${self:custom.queueKey}
    MetricsQueue:
      Type: AWS::SQS::Queue
      Properties:
        QueueName: ${self:custom.name}-metrics.fifo
        FifoQueue: true
        VisibilityTimeout: 180
        SqsManagedSseEnabled: ${self:custom.sqsManagedKey}
        KmsMasterKeyId: ${self:custom.queueKey}
        RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadQueue.Arn, maxReceiveCount: 5 }

    ReconcileRole:
      Type: AWS::IAM::Role
      Properties:
        AssumeRolePolicyDocument: ${self:custom.lambdaTrust}
        PermissionsBoundary: ${self:custom.boundary}
        ManagedPolicyArns: ${self:custom.vpcPolicy}
        Policies:
          - PolicyName: reconcile
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: ${self:custom.writeLogs}
                  Resource: [!GetAtt ReconcileLogGroup.Arn, !GetAtt MetricsLogGroup.Arn]
                - Effect: Allow
                  Action: ${self:custom.consume}
                  Resource: [!GetAtt Queue.Arn, !GetAtt MetricsQueue.Arn]
                - Effect: Allow
                  Action: sqs:SendMessage
                  Resource: [!GetAtt Queue.Arn, !GetAtt MetricsQueue.Arn, !GetAtt DelayQueue.Arn, !GetAtt DeadQueue.Arn]
                - ${self:custom.readKubeconfig}
                - ${self:custom.describeCluster}
                - ${self:custom.decryptKubeconfig}
                - ${self:custom.useQueueKey}
          - ${self:custom.reachFleet}
    RelayRole:
      Type: AWS::IAM::Role
      Properties:
        AssumeRolePolicyDocument: ${self:custom.lambdaTrust}
        PermissionsBoundary: ${self:custom.boundary}
        Policies:
          - PolicyName: relay
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - { Effect: Allow, Action: "${self:custom.writeLogs}", Resource: !GetAtt RelayLogGroup.Arn }
                - ${self:custom.useQueueKey}
                - { Effect: Allow, Action: "${self:custom.consume}", Resource: !GetAtt DelayQueue.Arn }
                - Effect: Allow
                  Action: sqs:SendMessage
                  Resource:
                    [!GetAtt Queue.Arn, !GetAtt MetricsQueue.Arn, !GetAtt DelayQueue.Arn, !GetAtt DelayDeadQueue.Arn]
    ResyncRole:
      Type: AWS::IAM::Role
      Properties:
        AssumeRolePolicyDocument: ${self:custom.lambdaTrust}
        PermissionsBoundary: ${self:custom.boundary}
        ManagedPolicyArns: ${self:custom.vpcPolicy}
        Policies:
          - PolicyName: resync
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - { Effect: Allow, Action: "${self:custom.writeLogs}", Resource: !GetAtt ResyncLogGroup.Arn }
                - { Effect: Allow, Action: sqs:SendMessage, Resource: [!GetAtt Queue.Arn, !GetAtt MetricsQueue.Arn] }
                - ${self:custom.readKubeconfig}
                - ${self:custom.describeCluster}
                - ${self:custom.decryptKubeconfig}
                - ${self:custom.useQueueKey}
                # This action cannot be narrowed to some secrets. It shows their names, and never their values.
                - !If [
                    HasRegistry,
                    { Effect: Allow, Action: secretsmanager:ListSecrets, Resource: "*" },
                    !Ref AWS::NoValue,
                  ]
          - ${self:custom.reachFleet}
    WatchersOfOtherAccounts:
      Type: AWS::SQS::QueuePolicy
      Condition: HasOrganization
      Properties:
        Queues: [!Ref Queue]
        PolicyDocument:
          Version: "2012-10-17"
          Statement:
            - Effect: Allow
              Principal: "*"
              Action: sqs:SendMessage
              Resource: !GetAtt Queue.Arn
              Condition:
                StringEquals: { "aws:PrincipalOrgID": "${param:organization}" }
                ArnLike: { "aws:PrincipalArn": !Sub "arn:${AWS::Partition}:iam::*:role/sluice-watcher-*" }
    WatcherPolicy:
      Type: AWS::IAM::ManagedPolicy
      Properties:
        Description: Lets Sluice's watcher queue changes
        PolicyDocument:
          Version: "2012-10-17"
          Statement:
            - { Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt Queue.Arn }
            - ${self:custom.useQueueKey}

    DeadLettersAlarm:
      Type: AWS::CloudWatch::Alarm
      Properties:
        AlarmDescription: Messages could not be run. See them with sluice dead-letters.
        Namespace: AWS/SQS
        MetricName: ApproximateNumberOfMessagesVisible
        Dimensions: [{ Name: QueueName, Value: !GetAtt DeadQueue.QueueName }]
        Statistic: Maximum
        Period: 300
        EvaluationPeriods: 1
        ComparisonOperator: GreaterThanThreshold
        Threshold: 0
        TreatMissingData: notBreaching
        AlarmActions: ${self:custom.alarmActions}
    DelayDeadLettersAlarm:
      Type: AWS::CloudWatch::Alarm
      Properties:
        AlarmDescription: Timers could not be relayed. See them with sluice dead-letters.
        Namespace: AWS/SQS
        MetricName: ApproximateNumberOfMessagesVisible
        Dimensions: [{ Name: QueueName, Value: !GetAtt DelayDeadQueue.QueueName }]
        Statistic: Maximum
        Period: 300
        EvaluationPeriods: 1
        ComparisonOperator: GreaterThanThreshold
        Threshold: 0
        TreatMissingData: notBreaching
        AlarmActions: ${self:custom.alarmActions}
    MessageAgeAlarm:
      Type: AWS::CloudWatch::Alarm
      Properties:
        AlarmDescription: A change has waited for over five minutes. Is reconcile crashing or throttled?
        Namespace: AWS/SQS
        MetricName: ApproximateAgeOfOldestMessage
        Dimensions: [{ Name: QueueName, Value: !GetAtt Queue.QueueName }]
        Statistic: Maximum
        Period: 300
        EvaluationPeriods: 1
        ComparisonOperator: GreaterThanThreshold
        Threshold: 300
        TreatMissingData: notBreaching
        AlarmActions: ${self:custom.alarmActions}
    FailingReconcilesAlarm:
      Type: AWS::CloudWatch::Alarm
      Properties:
        AlarmDescription: Reconciles have failed for 15 minutes. The log of reconcile names the cluster and the error.
        Namespace: Sluice
        MetricName: passes_total
        Dimensions: [{ Name: outcome, Value: failed }]
        Statistic: Sum
        Period: 300
        EvaluationPeriods: 3
        ComparisonOperator: GreaterThanThreshold
        Threshold: 0
        TreatMissingData: notBreaching
        AlarmActions: ${self:custom.alarmActions}
    ReconcileInvocationsAlarm:
      Type: AWS::CloudWatch::Alarm
      Properties:
        AlarmDescription: reconcile has run continuously for 15 minutes. Its log names the key and the cause.
        Namespace: AWS/Lambda
        MetricName: Invocations
        Dimensions: [{ Name: FunctionName, Value: !Ref ReconcileLambdaFunction }]
        Statistic: Sum
        Period: 300
        EvaluationPeriods: 3
        ComparisonOperator: GreaterThanThreshold
        Threshold: ${param:invocationsAlarm}
        TreatMissingData: notBreaching
        AlarmActions: ${self:custom.alarmActions}
    RelayInvocationsAlarm:
      Type: AWS::CloudWatch::Alarm
      Properties:
        AlarmDescription: Retries or timers have run continuously for 15 minutes. The log of reconcile names the key.
        Namespace: AWS/Lambda
        MetricName: Invocations
        Dimensions: [{ Name: FunctionName, Value: !Ref RelayLambdaFunction }]
        Statistic: Sum
        Period: 300
        EvaluationPeriods: 3
        ComparisonOperator: GreaterThanThreshold
        Threshold: ${param:invocationsAlarm}
        TreatMissingData: notBreaching
        AlarmActions: ${self:custom.alarmActions}

  Outputs:
    QueueUrl: { Value: !Ref Queue }
    WatcherPolicyArn: { Value: !Ref WatcherPolicy }
    ReconcileRoleArn: { Value: !GetAtt ReconcileRole.Arn }
    ResyncRoleArn: { Value: !GetAtt ResyncRole.Arn }
