package configfile

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/document"
)

// With "ask_" before it, the name must fit the 64 characters of a tool's name.
const maxAgentName = 60

var agentName = regexp.MustCompile(`^[A-Za-z0-9][\w-]*$`)

// CheckAgentName admits the names that can be part of a tool's name, a path and a subject.
func CheckAgentName(name string) error {
	if len(name) > maxAgentName || !agentName.MatchString(name) {
		return fmt.Errorf("%q cannot name an agent: use up to %d letters, digits, '-' and '_', starting with a letter or digit",
			shorten(name), maxAgentName)
	}
	return nil
}

// Agent reads an agent.json5. For a broken file it returns an agent that can
// do nothing but talk.
func Agent(name string, data []byte) (*config.Agent, Problems) {
	agent, d := config.NewAgent(name), newDecoder()
	doc, err := document.Parse(document.JSON5, data)
	if err != nil {
		return CautiousAgent(name), ProblemsOf(err)
	}
	remotes := d.remoteAgents(doc.Root)
	decode(d, "", doc.Root, agent)
	agent.RemoteAgents = remotes
	d.checkAgent(agent)
	if !d.problems.Broken() {
		return agent, d.problems
	}
	cautious := CautiousAgent(name)
	if agent.Model != "" && !d.faulty["model"] {
		cautious.Model = agent.Model
	}
	return cautious, d.problems
}

// CautiousAgent stands in for a file that cannot be read.
func CautiousAgent(name string) *config.Agent {
	agent := config.NewAgent(name)
	agent.Model, agent.Tools, agent.AdminTools, agent.Security.Profile = offlineModel, nil, false, config.LockedDown
	return agent
}

func (d *decoder) checkAgent(a *config.Agent) {
	d.check("model", checkModel(a.Model))
	d.check("reasoning", optional(a.Reasoning, oneOf(a.Reasoning, "low", "medium", "high")))
	d.checkEach("tools", a.Tools, checkGlob)
	d.checkEach("disabled_tools", a.DisabledTools, checkGlob)
	d.check("tool_budget_tokens", between(a.ToolBudgetTokens, 0, maxTokens))
	d.checkLimits(a.Limits)
	d.checkEgress(a.EgressAllow, a.EgressDeny)
	d.checkSecurity("security", a.Security)
	d.checkEach("external_access.tools", a.ExternalAccess.Tools, checkGlob)
	d.check("org.manager", optional(a.Org.Manager, CheckAgentName(a.Org.Manager)))
	d.checkEach("org.input_agents", a.Org.InputAgents, CheckAgentName)
	d.checkEach("org.output_agents", a.Org.OutputAgents, CheckAgentName)
	for i, job := range a.Schedule {
		d.checkJob(item("schedule", i), job)
	}
}

func (d *decoder) checkLimits(l config.Limits) {
	d.check("limits.steps", between(l.Steps, 1, 1_000_000))
	d.check("limits.turn_minutes", between(l.TurnMinutes, 0.0001, 365*24*60))
	d.check("limits.repeated_failures", between(l.RepeatedFailures, 1, 1_000_000))
	d.check("limits.tokens_per_day", between(l.TokensPerDay, 0, 1e15))
	d.check("limits.caller_tokens_per_day", between(l.CallerTokensPerDay, 0, 1e15))
}

func (d *decoder) checkSecurity(path string, s config.Security) {
	d.check(path+".profile", oneOf(s.Profile, string(config.Trusted), string(config.Supervised), string(config.LockedDown)))
	for _, glob := range slices.Sorted(maps.Keys(s.Tools)) {
		rule := join(path+".tools", glob)
		if d.check(rule, checkGlob(glob)); !d.faulty[rule] {
			d.check(rule+".approval", oneOf(s.Tools[glob].Approval, "always", "never"))
		}
	}
}

func (d *decoder) checkJob(path string, job config.ScheduleJob) {
	_, badZone := config.ScheduleJob{Cron: "* * * * *", Timezone: job.Timezone}.Parse()
	_, badCron := config.ScheduleJob{Cron: job.Cron}.Parse()
	d.check(path+".timezone", badZone)
	d.check(path+".cron", required(job.Cron))
	d.check(path+".cron", badCron)
	d.check(path+".message", required(job.Message))
}
