"""The demo's project: an old invoice printer, and the documents written about it."""

PRINTER = "src/InvoicePrinter.cs"
TESTS = "tests/InvoicePrinterTests.cs"
VAT = "src/Vat.cs"

OLD_PRINTER = """\
using System;
using System.Text;

namespace Shop.Billing
{
    public class InvoicePrinter
    {
        public string Prt(Invoice invoice)
        {
            var text = new StringBuilder();
            text.AppendLine("Faktura " + invoice.Number);

            var due = invoice.Issued.AddDays(14);
            text.AppendLine("Termin płatności: " + due.ToShortDateString());

            var net = invoice.Net * Bank.FetchRate(invoice.Currency);
            var vat = Math.Round(net * 23 / 100, 2, MidpointRounding.AwayFromZero);
            text.AppendLine("Razem: " + (net + vat).ToString("N2"));

            if (invoice.Customer.Group == "K7")
                text.AppendLine("Bez opłaty za wysyłkę");

            return text.ToString();
        }
    }
}
"""

NEW_PRINTER = (
    OLD_PRINTER.replace("string Prt(", "string PrintInvoice(")
    .replace("Math.Round(net * 23 / 100, 2, MidpointRounding.AwayFromZero)", "Vat.Of(net)")
    .replace("AddDays(14)", "AddDays(PaymentDays)")
    .replace(
        "    {\n        public",
        "    {\n        private const int PaymentDays = 14;\n\n        public",
    )
)

NEW_VAT = """\
using System;

namespace Shop.Billing
{
    public static class Vat
    {
        public const int StandardPercent = 23;

        public static decimal Of(decimal net) =>
            Math.Round(net * StandardPercent / 100, 2, MidpointRounding.AwayFromZero);
    }
}
"""

OLD_TESTS = """\
public class InvoicePrinterTests
{
    [Fact]
    public void Prints_Header() =>
        Assert.StartsWith("Faktura 1/2026", new InvoicePrinter().Prt(Samples.InZloty));

    [Fact]
    public void Prints_Total() =>
        Assert.Contains("Razem: 123,00", new InvoicePrinter().Prt(Samples.InZloty));
}
"""

_PLAN = """\
# Refactoring plan for InvoicePrinter

This plan is simulated. Move to a line and press `c` to comment on it.
Reject the plan, and it comes back revised, with the difference.

## Scope

`InvoicePrinter.Prt` formats, converts currency and computes tax, all in
one method. **Its output must not change.**

## Tests first

| Iteration | Covers | New tests |
|---|---|---|
| 1 | Header and totals | 4 |
| 2 | Currencies and rounding | 5 |

## Changes

1. Rename `Prt` to `PrintInvoice`.
2. Move the tax into a class of its own:
   ```csharp
   var vat = Vat.Of(net);
   ```
3. {rounding}
4. Give names to the values `14` and `"K7"`.

## Risks

- Totals are shown with the machine's culture, so tests must fix it to `pl-PL`.
- `Bank.FetchRate` calls the network.

<!-- A rendered page would hide this comment. koperta shows it. -->
"""


def plan(remarks: list[str]) -> str:
    """The plan after these rejections."""
    if not remarks:
        return _PLAN.format(rounding="Switch to banker's rounding, which is the .NET default.")
    text = _PLAN.format(rounding="Keep the rounding exactly as it is.")
    for number, remark in enumerate(remarks, 2):
        quoted = "\n".join(f"> {line}".rstrip() for line in remark.splitlines())
        text += f"\n## Revision {number}\n\nTakes in this review:\n\n{quoted}\n"
    return text
