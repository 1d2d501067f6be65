<?xml version="1.0"?>
<configuration>
  <!-- Loopback addresses and free ports. -->
  <property><name>hbase.master.hostname</name><value>master.example.com</value></property>
  <property><name>hbase.master.port</name><value>0</value></property>
  <property><name>hbase.regionserver.port</name><value>0</value></property>
  <property><name>hbase.master.info.bindAddress</name><value>127.0.0.1</value></property>
  <property><name>hbase.master.info.port</name><value>0</value></property>
  <property><name>hbase.regionserver.info.port</name><value>-1</value></property>
  <property><name>hbase.zookeeper.quorum</name><value>127.0.0.1</value></property>
  <property><name>hbase.zookeeper.property.clientPortAddress</name><value>127.0.0.1</value></property>
  <property><name>hbase.rest.host</name><value>127.0.0.1</value></property>
  <property><name>hbase.rest.port</name><value>0</value></property>
  <property><name>hbase.rest.info.port</name><value>-1</value></property>
  <property><name>hbase.util.ip.to.rack.determiner</name><value>evenkeel.hbase.MiniCluster$RackPerHost</value></property>
  <!-- Two copies on three data nodes make locality differ by host. -->
  <property><name>dfs.replication</name><value>2</value></property>
  <property><name>dfs.namenode.redundancy.considerLoad</name><value>false</value></property>
  <property><name>dfs.namenode.datanode.registration.ip-hostname-check</name><value>false</value></property>
  <property><name>hbase.wal.provider</name><value>filesystem</value></property>
  <!-- Only the tests start a balancer run. -->
  <property><name>hbase.balancer.period</name><value>86400000</value></property>
  <!-- HBase scatters a dead server's regions at random, at times within the default tolerance. -->
  <property><name>hbase.regions.slop</name><value>0</value></property>
  <!-- Short waits, for speed. -->
  <property><name>hbase.regionserver.msginterval</name><value>200</value></property>
  <property><name>hbase.balancer.statusPeriod</name><value>1000</value></property>
  <property><name>hbase.client.pause</name><value>50</value></property>
  <property><name>hbase.client.retries.number</name><value>30</value></property>
  <property><name>hbase.master.wait.on.regionservers.interval</name><value>300</value></property>
  <property><name>hbase.procedure.remote.dispatcher.delay.msec</name><value>10</value></property>
  <property><name>hbase.assignment.dispatch.wait.msec</name><value>10</value></property>
  <property><name>hbase.lease.recovery.first.timeout</name><value>200</value></property>
  <property><name>hbase.lease.recovery.pause</name><value>100</value></property>
  <property><name>dfs.heartbeat.interval</name><value>1</value></property>
  <property><name>hbase.master.balancer.stochastic.maxSteps</name><value>20000</value></property>
  <!-- Long time-outs, for busy machines. -->
  <property><name>hbase.master.start.timeout.localHBaseCluster</name><value>120000</value></property>
  <property><name>hbase.zookeeper.property.tickTime</name><value>6000</value></property>
</configuration>
