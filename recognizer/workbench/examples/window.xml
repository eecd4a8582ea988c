<?xml version="1.0" encoding="UTF-8"?>
<grammar xmlns="http://www.w3.org/2001/06/grammar" version="1.0" xml:lang="en" root="command" tag-format="semantics/1.0">
  <rule id="command" scope="public">
    <ruleref uri="#action"/>
    <item repeat="0-1">the</item>
    <ruleref uri="#thing"/>
    <tag>out.action = rules.action; out.thing = rules.thing</tag>
  </rule>
  <rule id="action"><one-of><item>open</item><item>close</item></one-of></rule>
  <rule id="thing"><one-of><item>door</item><item>window</item></one-of></rule>
</grammar>
