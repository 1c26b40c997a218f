#include "precompile.hpp"
#include "tfe/cpu/named_variable.hpp"
#include "tfe/cpu/queue.hpp"
#include "tfe/cpu/rendezvous.hpp"

namespace tfe::detail {

PrecompiledTable NamedVariableOps::precompiled() { return table_of(NamedVariableOps{}); }
PrecompiledTable QueueOps::precompiled() { return table_of(QueueOps{}); }
PrecompiledTable RendezvousOps::precompiled() { return table_of(RendezvousOps{}); }

}  // namespace tfe::detail
