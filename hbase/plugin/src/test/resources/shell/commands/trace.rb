# Stands in for the 2.4 shell's trace command, which needs a class that HBase 2.5 removed.
module Shell
  module Commands
    class Trace < Command
    end
  end
end
