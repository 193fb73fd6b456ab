<?xml version="1.0"?>
<ruleset name="Cronloupe">
    <description>PSR-12's layout with WordPress's names, in the syntax of PHP 7.0.</description>
    <file>resources</file>
    <arg name="extensions" value="php"/>
    <arg value="s"/>
    <config name="php_version" value="70000"/>

    <rule ref="PSR12">
        <!-- The bridge joins its files into one script, which acts as it is read. -->
        <exclude name="PSR1.Classes.ClassDeclaration.MissingNamespace"/>
        <exclude name="PSR1.Files.SideEffects"/>
        <exclude name="PSR12.Files.FileHeader.SpacingAfterBlock"/>
        <exclude name="PSR1.Methods.CamelCapsMethodName"/>
        <exclude name="Squiz.Classes.ValidClassName"/>
        <!-- It needs PHP 7.1. -->
        <exclude name="PSR12.Properties.ConstantVisibility"/>
    </rule>

    <rule ref="Generic.PHP.Syntax"/>
    <rule ref="Generic.PHP.BacktickOperator"/>
    <rule ref="Generic.PHP.DeprecatedFunctions"/>
    <rule ref="Generic.Arrays.DisallowLongArraySyntax"/>
    <rule ref="Generic.CodeAnalysis.JumbledIncrementer"/>
    <rule ref="Generic.CodeAnalysis.UnconditionalIfStatement"/>
    <rule ref="Squiz.PHP.Eval"/>
    <rule ref="Squiz.PHP.NonExecutableCode"/>

    <!-- A parameter whose type a comment gives must declare that type. -->
    <rule ref="Squiz.Commenting.FunctionComment.TypeHintMissing"/>
    <rule ref="Squiz.Commenting.FunctionComment.ScalarTypeHintMissing"/>
    <rule ref="Squiz.Commenting.FunctionComment.IncorrectTypeHint"/>
</ruleset>
