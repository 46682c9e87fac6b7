AWSTemplateFormatVersion: "2010-09-09"
Description: Forwards this account's and region's EKS cluster deletions to a cluster-sweeper stack

Parameters:
  SweeperBusArn:
    Description: The default event bus of the cluster-sweeper stack's account and region
    Type: String
    AllowedPattern: '^arn:[a-z-]+:events:[a-z0-9-]+:\d{12}:event-bus/default$'
    ConstraintDescription: must be a default bus's ARN (arn:aws:events:REGION:ACCOUNT:event-bus/default)
  PermissionsBoundaryArn:
    Description: A managed policy that limits the role with which EventBridge forwards
    Type: String
    Default: ""
    AllowedPattern: '^(arn:[a-z-]+:iam::(\d{12}|aws):policy/[\w+=,.@/-]+)?$'
    ConstraintDescription: must be a managed policy's ARN
  AlarmTopicArn:
    Description: An SNS topic in this region, in any account, that is told when an event could not be forwarded
    Type: String
    Default: ""
    AllowedPattern: '^(arn:[a-z-]+:sns:[a-z0-9-]+:\d{12}:[\w-]+)?$'
    ConstraintDescription: must be the ARN of a topic that is not FIFO
  AlarmEmail:
    Description: An address that is told when an event could not be forwarded, once it has confirmed the subscription
    Type: String
    Default: ""
    AllowedPattern: '^([^@\s]+@[^@\s]+)?$'
    ConstraintDescription: must be one email address

Conditions:
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundaryArn, ""]]
  # A StackSet may cover the sweeper's own account and region, where the events are on the right bus already.
  IsElsewhere: !Not
    - !Equals
      - !Ref SweeperBusArn
      - !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
  HasAlarmTopic: !Not [!Equals [!Ref AlarmTopicArn, ""]]
  # An ARN's region is its fourth field. The dashes give an empty parameter one too.
  # The Join changes nothing on AWS. Without it, ministack fails on a Select of a Split in a condition.
  AlarmTopicIsInThisRegion: !Equals
    - !Join ["", [!Select [3, !Split [":", !Sub "${AlarmTopicArn}:-:-:-"]]]]
    - !Ref AWS::Region
  HasAlarmEmail: !And [!Condition IsElsewhere, !Not [!Equals [!Ref AlarmEmail, ""]]]

Resources:
  # This is an assertion, which Rules cannot make because they cannot split an ARN. The alarm refers to it, so
  # CloudFormation refuses a topic in another region before it changes anything, and gives this name as the reason.
  AlarmTopicArnMustBeInTheStacksRegion:
    Type: AWS::CloudFormation::WaitConditionHandle
    Condition: AlarmTopicIsInThisRegion

  ForwardingRule:
    Type: AWS::Events::Rule
    Condition: IsElsewhere
    Properties:
      Description: Forwards EKS cluster deletions to cluster-sweeper
      EventPattern:
        source: [aws.eks]
        $or:
          - detail-type: [EKS Cluster Deletion Started, EKS Cluster Deletion Succeeded]
          - detail-type: [AWS API Call via CloudTrail]
            detail:
              eventSource: [eks.amazonaws.com]
              eventName: [DeleteCluster]
              errorCode:
                - exists: false
      Targets:
        - Id: cluster-sweeper
          Arn: !Ref SweeperBusArn
          RoleArn: !GetAtt ForwardingRole.Arn
          DeadLetterConfig:
            Arn: !GetAtt UndeliveredEventsQueue.Arn

  # A role's name is global, so this one has none, and each region of an account can have the stack.
  ForwardingRole:
    Type: AWS::IAM::Role
    Condition: IsElsewhere
    Properties:
      Description: Lets EventBridge forward EKS cluster deletions to cluster-sweeper
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TrustEventBridge
            Effect: Allow
            Principal:
              Service: events.amazonaws.com
            Action: sts:AssumeRole
      Policies:
        - PolicyName: forward
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: ForwardToTheSweepersBus
                Effect: Allow
                Action: [events:PutEvents]
                Resource: !Ref SweeperBusArn

  # Keeps the events that the sweeper's bus refused. EventBridge does not retry a denial.
  UndeliveredEventsQueue:
    Type: AWS::SQS::Queue
    Condition: IsElsewhere
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  UndeliveredEventsQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: IsElsewhere
    Properties:
      Queues: [!Ref UndeliveredEventsQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: RequireTls
            Effect: Deny
            Principal: "*"
            Action: sqs:*
            Resource: !GetAtt UndeliveredEventsQueue.Arn
            Condition:
              Bool:
                aws:SecureTransport: "false"
          - Sid: AllowTheForwardingRule
            Effect: Allow
            Principal:
              Service: events.amazonaws.com
            Action: sqs:SendMessage
            Resource: !GetAtt UndeliveredEventsQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn: !GetAtt ForwardingRule.Arn

  # The alarm cannot tell the sweeper's stack, since the way there is what has failed.
  UndeliveredEventsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: IsElsewhere
    Metadata:
      Requires: !If [HasAlarmTopic, !Ref AlarmTopicArnMustBeInTheStacksRegion, ""]
      cfn-lint: {config: {ignore_checks: [W1001]}}
    Properties:
      AlarmDescription: !Sub >-
        An EKS deletion could not be forwarded to ${SweeperBusArn}, so its cluster has not been swept. The event and the
        error are in the queue ${UndeliveredEventsQueue.QueueName}. Fix the cause, and send each event to
        cluster-sweeper's request queue.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions:
        - Name: QueueName
          Value: !GetAtt UndeliveredEventsQueue.QueueName
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions:
        - !If [HasAlarmTopic, !Ref AlarmTopicArn, !Ref AWS::NoValue]
        - !If [HasAlarmEmail, !Ref AlarmEmailTopic, !Ref AWS::NoValue]

  AlarmEmailTopic:
    Type: AWS::SNS::Topic
    Condition: HasAlarmEmail
    Properties:
      Subscription:
        - Protocol: email
          Endpoint: !Ref AlarmEmail

Outputs:
  UndeliveredEventsQueueUrl:
    Condition: IsElsewhere
    Description: Where the events that could not be forwarded are kept
    Value: !Ref UndeliveredEventsQueue
